// What libwarpsim and the NVTX library share. These names end up in users' programs, hence their
// prefix.
#pragma once
#include "api/service.h"
#include "base/exported.h"

// NULL unless one of warpsim's libcudarts is loaded. It loads none.
const struct warpsim_service *warpsim_find_service(void);

// Each thread has a stack of regions for each `owner`. A region that is refused takes its place
// there too, so that its pop ends no other. `depth` counts from 0, and is -1 where there is none.
warpsim_status warpsim_push_region(const void *owner, const char *name, int *depth);
warpsim_status warpsim_pop_region(const void *owner, int *depth);
