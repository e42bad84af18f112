! Counters and named regions, from inside a Fortran program that runs on warpsim. warpsim.h says what
! each call does. Compile this file with the program, and link with -lwarpsim.
! Trailing blanks are no part of a name. SMs and counters are numbered from 0, as in C.
module warpsim
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: warpsim_available, warpsim_status_text, warpsim_counter_name, warpsim_read
  public :: warpsim_region_begin, warpsim_region_end

  integer, parameter, public :: WARPSIM_OK = 0, WARPSIM_UNAVAILABLE = 1, &
    WARPSIM_UNKNOWN_COUNTER = 2, WARPSIM_NOT_COUNTED = 3, WARPSIM_INVALID_VALUE = 4, &
    WARPSIM_BEYOND_LIMIT = 5, WARPSIM_CUDA_ERROR = 6, WARPSIM_DEVICE = -1

  ! call warpsim_read(counter, value [, status] [, sm]), for one name or an array of them.
  interface warpsim_read
    module procedure read_one, read_many
  end interface

  interface
    integer(c_int) function c_available() bind(c, name="warpsim_available")
      import
    end function
    type(c_ptr) function c_status_text(status) bind(c, name="warpsim_status_text")
      import
      integer(c_int), value :: status
    end function
    type(c_ptr) function c_counter_name(index) bind(c, name="warpsim_counter_name")
      import
      integer(c_size_t), value :: index
    end function
    integer(c_int) function c_read_many(counters, count, sm, values) bind(c, name="warpsim_read_many")
      import
      type(c_ptr), intent(in) :: counters(*)
      integer(c_size_t), value :: count
      integer(c_int), value :: sm
      integer(c_int64_t), intent(out) :: values(*)
    end function
    integer(c_int) function c_region_begin(name) bind(c, name="warpsim_region_begin")
      import
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function c_region_end() bind(c, name="warpsim_region_end")
      import
    end function
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  function text_at(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    text = ""
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [c_strlen(address)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function

  subroutine give(answer, status)
    integer(c_int), intent(in) :: answer
    integer, intent(out), optional :: status
    if (present(status)) status = answer
  end subroutine

  logical function warpsim_available()
    warpsim_available = c_available() /= 0
  end function

  function warpsim_status_text(status) result(text)
    integer, intent(in) :: status
    character(:), allocatable :: text
    text = text_at(c_status_text(int(status, c_int)))
  end function

  ! Empty after the last, or on a real GPU.
  function warpsim_counter_name(index) result(name)
    integer, intent(in) :: index
    character(:), allocatable :: name
    name = text_at(c_counter_name(int(index, c_size_t)))
  end function

  subroutine read_many(counters, values, status, sm)
    character(*), intent(in) :: counters(:)
    integer(c_int64_t), intent(out) :: values(:)
    integer, intent(out), optional :: status
    integer, intent(in), optional :: sm
    character(len=len(counters) + 1, kind=c_char), target :: names(size(counters))
    type(c_ptr) :: addresses(size(counters))
    integer(c_int) :: chosen_sm
    integer :: i
    values = 0
    if (size(values) < size(counters)) then
      call give(int(WARPSIM_INVALID_VALUE, c_int), status)
      return
    end if
    do i = 1, size(counters)
      names(i) = trim(counters(i))//c_null_char
      addresses(i) = c_loc(names(i)(1:1))
    end do
    chosen_sm = WARPSIM_DEVICE
    if (present(sm)) chosen_sm = int(sm, c_int)
    call give(c_read_many(addresses, size(counters, kind=c_size_t), chosen_sm, values), status)
  end subroutine

  subroutine read_one(counter, value, status, sm)
    character(*), intent(in) :: counter
    integer(c_int64_t), intent(out) :: value
    integer, intent(out), optional :: status
    integer, intent(in), optional :: sm
    integer(c_int64_t) :: values(1)
    call read_many([counter], values, status, sm)
    value = values(1)
  end subroutine

  subroutine warpsim_region_begin(name, status)
    character(*), intent(in) :: name
    integer, intent(out), optional :: status
    call give(c_region_begin(trim(name)//c_null_char), status)
  end subroutine

  subroutine warpsim_region_end(status)
    integer, intent(out), optional :: status
    call give(c_region_end(), status)
  end subroutine

end module
