/* Locked instructions are a quarter of a small evaluation, and most programs call Kiln from one thread,
 * whatever threads OpenMP or a driver has made. That thread goes solo, without them, until a second one
 * comes. The second then waits for it to leave the few instructions that it is in. */
#ifndef KILN_BASE_SOLO_H
#define KILN_BASE_SOLO_H

#include <stdatomic.h>
#include <stdbool.h>

typedef enum kiln_role { KILN_ROLE_UNKNOWN, KILN_ROLE_SOLO, KILN_ROLE_SHARING } kiln_role;

extern _Thread_local unsigned char kiln_thread_role;

extern struct kiln_solo {
    atomic_uint depth; /* of the solo thread's sections; only it writes this */
    atomic_bool ended;
} kiln_solo;

/* Gives a new thread its role. */
void kiln_solo_join(void);

static inline void kiln_solo_leave(void)
{
    atomic_store_explicit(&kiln_solo.depth, atomic_load_explicit(&kiln_solo.depth, memory_order_relaxed) - 1,
                          memory_order_release);
}

/* If true, no other thread gets past this call until kiln_solo_leave. If false, none is solo. */
static inline bool kiln_solo_enter(void)
{
    if (__builtin_expect(kiln_thread_role == KILN_ROLE_UNKNOWN, 0))
        kiln_solo_join();
    if (kiln_thread_role != KILN_ROLE_SOLO)
        return false;
    atomic_store_explicit(&kiln_solo.depth, atomic_load_explicit(&kiln_solo.depth, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* the thread that ends the solo makes this a full fence */
    if (__builtin_expect(!atomic_load_explicit(&kiln_solo.ended, memory_order_relaxed), 1))
        return true;
    kiln_solo_leave();
    kiln_thread_role = KILN_ROLE_SHARING;
    return false;
}

/* Adds to a count that threads share, and returns what it was. */
static inline unsigned kiln_count_add(atomic_uint *count, unsigned change)
{
    if (!kiln_solo_enter())
        return atomic_fetch_add_explicit(count, change, memory_order_acq_rel);
    unsigned before = atomic_load_explicit(count, memory_order_relaxed);
    atomic_store_explicit(count, before + change, memory_order_release);
    kiln_solo_leave();
    return before;
}

/* Gives up a reference, and returns whether it was the last. The sole owner can race with no one. */
static inline bool kiln_count_drop(atomic_uint *references)
{
    return atomic_load_explicit(references, memory_order_acquire) == 1 ||
           kiln_count_add(references, -1U) == 1;
}

#endif
