# With an MPI compiler, `make` adds a meter for that MPI, and keeps those for others. Each is named
# after the library whose ABI it has, which is how libcudart picks one.
MPICC ?= mpicc
MPI_COMPILER := $(realpath $(shell command -v $(MPICC)))

ifneq ($(MPI_COMPILER),)
MPI_METER := $(BUILD)/objects/api/mpi/meter$(subst /,_,$(MPI_COMPILER))
PRODUCTS += $(MPI_METER)

$(MPI_METER): $(wildcard api/mpi/*.[ch] api/mpi/*.def preload/loaded_object.[ch]) api/service.h base/exported.h
	@mkdir -p $(@D) $(BUILD)/lib
	$(MPICC) $(filter-out -M%,$(CPPFLAGS)) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.c,$^) \
		-Wl,--as-needed,-z,defs,-z,nodelete
	install $@ $(BUILD)/lib/warpsim_$$(objdump -p $@ | awk '/NEEDED.*mpi/ { print $$2; exit }')
endif
