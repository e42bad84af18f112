// The host clock, and the order of streams and engines in simulated time.
#include "device/timeline.h"

#include <math.h>

#include "base/util.h"

#define PS_PER_SECOND 1e12
#define PS_PER_MICROSECOND 1e6

void timeline_call(struct timeline *timeline) {
    timeline->host_ps += timeline->api_call_ns * UINT64_C(1000);
}

uint64_t timeline_stream_done_ps(const struct timeline *timeline,
                                 const struct timeline_stream *stream) {
    return max_u64(stream->done_ps, stream->kind == STREAM_LEGACY ? timeline->blocking_done_ps : 0);
}

static uint64_t next_start_ps(const struct timeline *timeline,
                              const struct timeline_stream *stream) {
    uint64_t start_ps = max_u64(timeline->host_ps, timeline_stream_done_ps(timeline, stream));
    return max_u64(start_ps, stream->kind == STREAM_BLOCKING ? timeline->legacy_done_ps : 0);
}

void timeline_hold(struct timeline *timeline, struct timeline_stream *stream, uint64_t time_ps) {
    stream->done_ps = max_u64(time_ps, next_start_ps(timeline, stream));
    if (stream->kind == STREAM_LEGACY) timeline->legacy_done_ps = stream->done_ps;
    if (stream->kind == STREAM_BLOCKING)
        timeline->blocking_done_ps = max_u64(timeline->blocking_done_ps, stream->done_ps);
    timeline->all_done_ps = max_u64(timeline->all_done_ps, stream->done_ps);
}

uint64_t timeline_record(struct timeline *timeline, struct timeline_stream *stream) {
    timeline_hold(timeline, stream, 0);
    return stream->done_ps;
}

static void occupy(struct timeline *timeline, struct timeline_stream *stream,
                   enum timeline_engine engine, double duration_ps) {
    uint64_t *done_ps = &timeline->engine_done_ps[engine];
    *done_ps = max_u64(*done_ps, next_start_ps(timeline, stream)) +
               max_u64(1, (uint64_t)llround(duration_ps));
    timeline_hold(timeline, stream, *done_ps);
}

void timeline_kernel(struct timeline *timeline, struct timeline_stream *stream, uint64_t cycles) {
    occupy(timeline, stream, ENGINE_DEVICE,
           (double)cycles * PS_PER_MICROSECOND / timeline->core_mhz);
}

void timeline_transfer(struct timeline *timeline, struct timeline_stream *stream,
                       enum timeline_engine engine, uint64_t bytes) {
    double bytes_per_second =
        engine == ENGINE_DEVICE ? timeline->dram_bytes_per_second : timeline->link_bytes_per_second;
    occupy(timeline, stream, engine, (double)bytes * PS_PER_SECOND / bytes_per_second);
}

bool timeline_poll(struct timeline *timeline, uint64_t time_ps) {
    if (timeline->host_ps >= time_ps) return true;
    timeline->host_ps += TIMELINE_POLL_PS;
    return false;
}

void timeline_wait(struct timeline *timeline, uint64_t time_ps) {
    timeline->host_ps = max_u64(timeline->host_ps, time_ps);
}
