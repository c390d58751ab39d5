/* Locked instructions are a quarter of a small evaluation, and most programs call Kiln from one thread,
 * whatever threads OpenMP or a driver has made. That thread goes solo, without them, until a second one
 * comes. The second then waits for it to leave the few instructions that it is in. */
#ifndef KILN_BASE_SOLO_H
#define KILN_BASE_SOLO_H

#include "base/inline.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef enum kiln_role { KILN_ROLE_UNKNOWN, KILN_ROLE_SOLO, KILN_ROLE_SHARING } kiln_role;

extern _Thread_local unsigned char kiln_thread_role;

extern struct kiln_solo {
    atomic_uint depth; /* of the solo thread's sections; only it writes this */
    atomic_bool ended;
} kiln_solo;

/* Gives a new thread its role, and returns whether that is the solo. */
__attribute__((cold)) bool kiln_solo_join(void);

/* If true, no other thread gets past this call until kiln_solo_leave. If false, none is solo. Nothing between
 * the two may wait for another thread or call the program. */
KILN_INLINE bool kiln_solo_enter(void)
{
    if (KILN_UNLIKELY(kiln_thread_role != KILN_ROLE_SOLO) &&
        (kiln_thread_role == KILN_ROLE_SHARING || !kiln_solo_join()))
        return false;
    unsigned depth = atomic_load_explicit(&kiln_solo.depth, memory_order_relaxed);
    atomic_store_explicit(&kiln_solo.depth, depth + 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* the thread that ends the solo makes this a full fence */
    if (KILN_LIKELY(!atomic_load_explicit(&kiln_solo.ended, memory_order_relaxed)))
        return true;
    atomic_store_explicit(&kiln_solo.depth, depth, memory_order_release);
    kiln_thread_role = KILN_ROLE_SHARING;
    return false;
}

/* `solo` is what kiln_solo_enter returned. */
KILN_INLINE void kiln_solo_leave(bool solo)
{
    if (KILN_LIKELY(solo))
        atomic_store_explicit(&kiln_solo.depth,
                              atomic_load_explicit(&kiln_solo.depth, memory_order_relaxed) - 1,
                              memory_order_release);
}

/* Between those two: adds to a count that threads share, and returns what it was. */
KILN_INLINE unsigned kiln_count_add_as(bool solo, atomic_uint *count, unsigned change)
{
    if (KILN_UNLIKELY(!solo))
        return atomic_fetch_add_explicit(count, change, memory_order_acq_rel);
    unsigned before = atomic_load_explicit(count, memory_order_relaxed);
    atomic_store_explicit(count, before + change, memory_order_release);
    return before;
}

/* The same on its own. */
static inline unsigned kiln_count_add(atomic_uint *count, unsigned change)
{
    bool solo = kiln_solo_enter();
    unsigned before = kiln_count_add_as(solo, count, change);
    kiln_solo_leave(solo);
    return before;
}

/* Gives up a reference, and returns whether it was the last. The sole owner can race with no one. */
KILN_INLINE bool kiln_count_drop(atomic_uint *references)
{
    return atomic_load_explicit(references, memory_order_acquire) == 1 ||
           kiln_count_add(references, -1U) == 1;
}

#endif
