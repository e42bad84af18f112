// Simulated time as the host sees it. Work is done at once, in call order; this only keeps when it
// would have started and ended. Nothing here reads the wall clock, so every answer repeats.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// Each runs one piece of work at a time. Copies and fills within the device share the kernels'.
enum timeline_engine { ENGINE_DEVICE, ENGINE_COPY_IN, ENGINE_COPY_OUT, ENGINE_COUNT };

// Work in the legacy stream and work in a blocking stream wait for each other.
enum stream_kind { STREAM_LEGACY, STREAM_BLOCKING, STREAM_NON_BLOCKING };

struct timeline_stream {
    enum stream_kind kind;
    uint64_t done_ps;
};

// Starts with the rates filled in and the rest 0. Times are in picoseconds.
struct timeline {
    uint32_t api_call_ns;
    double core_mhz, link_bytes_per_second, dram_bytes_per_second;

    uint64_t host_ps;
    uint64_t engine_done_ps[ENGINE_COUNT];
    uint64_t legacy_done_ps, blocking_done_ps, all_done_ps;
};

// What a query that finds work unfinished adds to the host clock, so that a polling loop ends.
enum { TIMELINE_POLL_PS = 1000000 };

// Charges the host for one API call.
void timeline_call(struct timeline *timeline);

void timeline_kernel(struct timeline *timeline, struct timeline_stream *stream, uint64_t cycles);
// On ENGINE_DEVICE, `bytes` is DRAM traffic: what is read and what is written.
void timeline_transfer(struct timeline *timeline, struct timeline_stream *stream,
                       enum timeline_engine engine, uint64_t bytes);

// Records an event: gives the time at which the stream reaches this point.
uint64_t timeline_record(struct timeline *timeline, struct timeline_stream *stream);
// Holds the stream's later work back until `time_ps`.
void timeline_hold(struct timeline *timeline, struct timeline_stream *stream, uint64_t time_ps);

// When all that a synchronisation with the stream waits for is done.
uint64_t timeline_stream_done_ps(const struct timeline *timeline,
                                 const struct timeline_stream *stream);

// Whether the host has reached `time_ps`.
bool timeline_poll(struct timeline *timeline, uint64_t time_ps);
void timeline_wait(struct timeline *timeline, uint64_t time_ps);
