#include "libcudart/turn.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/stopwatch.h"

// Long enough that two threads that wait for the GPU do not spend their time changing places.
enum { SHARE_AFTER_US = 500 };

static struct turns {
    pthread_mutex_t mutex;
    pthread_cond_t passed, woken;
    atomic_uint tickets;
    unsigned serving;
    uint64_t wanted_since_us; // 0 until the holder sees that another waits
} turns = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0, 0};

static _Thread_local bool is_inside;
// A thread that was cancelled during its turn would never pass it on.
static _Thread_local int cancel_state_outside;

uint64_t wall_clock_us(void) { return host_clock_ns(CLOCK_MONOTONIC) / 1000; }

// These two need the mutex.
static void queue_up(void) {
    unsigned ticket = turns.tickets++;
    while (turns.serving != ticket) pthread_cond_wait(&turns.passed, &turns.mutex);
    turns.wanted_since_us = 0;
}

static void pass_on(void) {
    turns.serving++;
    pthread_cond_broadcast(&turns.passed);
}

bool turn_take(void) {
    if (is_inside) return false;
    is_inside = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_outside);
    pthread_mutex_lock(&turns.mutex);
    queue_up();
    pthread_mutex_unlock(&turns.mutex);
    return true;
}

void turn_leave(void) {
    pthread_mutex_lock(&turns.mutex);
    pass_on();
    pthread_mutex_unlock(&turns.mutex);
    is_inside = false;
    pthread_setcancelstate(cancel_state_outside, NULL);
}

void turn_share(void) {
    if (atomic_load_explicit(&turns.tickets, memory_order_relaxed) == turns.serving + 1) return;
    uint64_t now_us = wall_clock_us();
    if (!turns.wanted_since_us) turns.wanted_since_us = now_us;
    if (now_us - turns.wanted_since_us < SHARE_AFTER_US) return;
    pthread_mutex_lock(&turns.mutex);
    pass_on();
    queue_up();
    pthread_mutex_unlock(&turns.mutex);
}

void turn_sleep(uint64_t most_ms) {
    uint64_t end_us = wall_clock_us() + most_ms * 1000;
    struct timespec end = {(time_t)(end_us / 1000000), (long)(end_us % 1000000 * 1000)};
    pthread_mutex_lock(&turns.mutex);
    pass_on();
    pthread_cond_clockwait(&turns.woken, &turns.mutex, CLOCK_MONOTONIC, &end);
    queue_up();
    pthread_mutex_unlock(&turns.mutex);
}

void turn_wake_sleepers(void) { pthread_cond_broadcast(&turns.woken); }

void turn_forget_others(void) {
    turns = (struct turns){PTHREAD_MUTEX_INITIALIZER,
                           PTHREAD_COND_INITIALIZER,
                           PTHREAD_COND_INITIALIZER,
                           is_inside,
                           0,
                           0};
}
