! Knows nothing of warpsim. Rank 0 broadcasts 10 doubles, through MPI's newest Fortran binding.
program mpi_fortran
  use mpi_f08
  implicit none
  interface
    subroutine use_gpu() bind(c, name="cudaDeviceSynchronize")
    end subroutine
  end interface
  double precision :: values(10) = 1
  call MPI_Init()
  call use_gpu()
  call MPI_Bcast(values, 10, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
