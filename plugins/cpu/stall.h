/* When to stop starting teams of threads. On a busy machine a team waits a whole time slice for a member that
 * has no core, which can be a thousand times the work. After two such launches running, work stays on its own
 * thread for a multiple of the time lost. */
#ifndef KILN_CPU_STALL_H
#define KILN_CPU_STALL_H

#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>

#define KILN_STALL_SECONDS 0.001       /* less than a time slice, more than waking a thread */
#define KILN_REST_PER_SECOND_LOST 16.0 /* so a stall after each rest costs a sixteenth */
#define KILN_LONGEST_REST_SECONDS 0.5  /* so that a machine that has become idle is soon used again */

/* Reading the clocks adds a third to the cost of a team. So after this many launches without a stall, only
 * one in a few is watched. */
enum { KILN_CALM_LAUNCHES = 1000, KILN_WATCH_ONE_IN = 16 };

/* Starts as zeros. Threads share one, and the last to write is right enough. */
typedef struct kiln_stalls {
    _Atomic double rest_until;
    atomic_bool stalled_before;
    atomic_int calm; /* launches since the last stall, up to KILN_CALM_LAUNCHES */
} kiln_stalls;

/* `launch` counts the calling thread's teams. */
static inline bool kiln_stalls_need_watching(kiln_stalls *stalls, unsigned launch)
{
    return launch % KILN_WATCH_ONE_IN == 0 ||
           atomic_load_explicit(&stalls->calm, memory_order_relaxed) < KILN_CALM_LAUNCHES;
}

static inline bool kiln_stalls_forbid_team(kiln_stalls *stalls, double now)
{
    return now <= atomic_load_explicit(&stalls->rest_until, memory_order_relaxed);
}

/* Time on a library's threads is no rest, since they hold the cores for a while longer. */
static inline void kiln_stalls_leave_out(kiln_stalls *stalls, double start, double end)
{
    double until = atomic_load_explicit(&stalls->rest_until, memory_order_relaxed);
    if (start <= until)
        atomic_store_explicit(&stalls->rest_until, end + fmin(until - start, KILN_LONGEST_REST_SECONDS),
                              memory_order_relaxed);
}

/* Records a team's launch that ended `now`, and took `lost` seconds longer than its work on one thread. */
static inline void kiln_stalls_note(kiln_stalls *stalls, double lost, double now)
{
    bool stalled = lost > KILN_STALL_SECONDS;
    bool before = atomic_load_explicit(&stalls->stalled_before, memory_order_relaxed);
    if (stalled != before)
        atomic_store_explicit(&stalls->stalled_before, stalled, memory_order_relaxed);
    int calm = atomic_load_explicit(&stalls->calm, memory_order_relaxed);
    if (stalled || calm < KILN_CALM_LAUNCHES)
        atomic_store_explicit(&stalls->calm, stalled ? 0 : calm + 1, memory_order_relaxed);
    double rest = lost * KILN_REST_PER_SECOND_LOST;
    if (stalled && before)
        atomic_store_explicit(&stalls->rest_until, now + fmin(rest, KILN_LONGEST_REST_SECONDS),
                              memory_order_relaxed);
}

#endif
