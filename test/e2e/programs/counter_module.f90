! The Fortran module, around fills of 1, 20 and 300 bytes.
program counter_module
  use, intrinsic :: iso_c_binding
  use warpsim
  implicit none
  interface
    subroutine allocate_on_gpu(address, bytes) bind(c, name="cudaMalloc")
      import
      type(c_ptr) :: address
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine fill(address, byte, bytes) bind(c, name="cudaMemset")
      import
      type(c_ptr), value :: address
      integer(c_int), value :: byte
      integer(c_size_t), value :: bytes
    end subroutine
  end interface
  type(c_ptr) :: device
  integer(c_int64_t) :: before, after(2)
  integer :: status

  call allocate_on_gpu(device, 4096_c_size_t)
  call fill(device, 0, 1_c_size_t)
  call warpsim_read("fill_bytes", before)
  call warpsim_region_begin("solve   ")
  call fill(device, 0, 20_c_size_t)
  call warpsim_region_end()
  call fill(device, 0, 300_c_size_t)
  call warpsim_read([character(20) :: "blocks", "fill_bytes"], after, status)
  print "(l1, 3(1x, i0), 1x, a)", warpsim_available(), status, after(1), after(2) - before, warpsim_counter_name(0)
  call warpsim_read("cycles", before, status, sm=9999)
  print "(l1, 1x, a)", status == WARPSIM_INVALID_VALUE, warpsim_status_text(status)
end program
