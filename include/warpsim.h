/* Counters and named regions, from inside a program that runs on warpsim. Link with -lwarpsim.
 *
 * Counters only rise: read one before and after a stretch of the program, and subtract. Any may be
 * read together, and `warpsim counters` lists them. On a real GPU the program runs as ever, and
 * each call gives WARPSIM_UNAVAILABLE. Any thread may call. */
#ifndef WARPSIM_H
#define WARPSIM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum warpsim_status {
    WARPSIM_OK = 0,
    WARPSIM_UNAVAILABLE = 1,     /* the program is not running on warpsim */
    WARPSIM_UNKNOWN_COUNTER = 2, /* stderr names the nearest */
    WARPSIM_NOT_COUNTED = 3,     /* in this mode, on this GPU, or for one SM */
    WARPSIM_INVALID_VALUE = 4,   /* a null pointer, no such SM, or no region to end */
    WARPSIM_BEYOND_LIMIT = 5,    /* a name of over 1,024 bytes, or over 1,024 open regions */
    WARPSIM_CUDA_ERROR = 6       /* cudaDeviceSynchronize would fail here */
} warpsim_status;

/* In place of an SM's number. */
#define WARPSIM_DEVICE (-1)

const char *warpsim_status_text(warpsim_status status);
int warpsim_available(void);

/* These wait for the current device's work, as cudaDeviceSynchronize does, and then read its
 * totals. After a failure the values are 0. */
warpsim_status warpsim_read(const char *counter, uint64_t *value);
warpsim_status warpsim_read_sm(const char *counter, int sm, uint64_t *value);
warpsim_status warpsim_read_many(const char *const *counters, size_t count, int sm,
                                 uint64_t *values);

/* From 0. NULL after the last, or on a real GPU. */
const char *warpsim_counter_name(size_t index);

/* A region takes in the launches and copies that its thread asks for while it is open, whenever
 * they run. Regions nest, wait for nothing and change no simulated result. Every begin needs its
 * end, even one that failed. */
warpsim_status warpsim_region_begin(const char *name);
warpsim_status warpsim_region_end(void);

#ifdef __cplusplus
}

namespace warpsim {

/* A region that ends with its scope. */
class region {
  public:
    explicit region(const char *name) { warpsim_region_begin(name); }
    ~region() { warpsim_region_end(); }
    region(const region &) = delete;
    region &operator=(const region &) = delete;
};

#ifdef __CUDACC__
/* In a kernel: what the launch has counted so far on this SM. The config's -pm_counters says which
 * counter each of the eight monitors reads. */
template <int monitor> __device__ inline uint64_t read_monitor() {
    static_assert(monitor >= 0 && monitor < 8, "the monitors are %pm0 to %pm7");
    uint64_t value;
    asm volatile("mov.u64 %0, %%pm%1_64;" : "=l"(value) : "n"(monitor) : "memory");
    return value;
}
#endif

} /* namespace warpsim */
#endif

#endif
