/* The lazy values that a thread's program keeps beyond a scope, by a variable or a handle of its own. In a
 * loop these are its state, which is best evaluated together. A roster holds no references: a handle takes
 * its value off before it lets go, on whichever thread. Rosters are hints, and forget values when full.
 *
 * A binding's loop lists every value that it makes, so a roster's own thread takes no lock for that. Other
 * threads only empty slots. */
#ifndef KILN_GRAPH_ROSTER_H
#define KILN_GRAPH_ROSTER_H

#include "graph/node.h"

#define KILN_ROSTER_LENGTH 30

/* A value of no more nodes, unless it is a summary, costs less to compute again than to keep track of. */
#define KILN_ROSTER_FEW_NODES 16

typedef struct kiln_roster {
    uint32_t free;     /* a bit for each slot that its thread knows to be empty */
    atomic_uchar busy; /* keeps other threads from emptying a slot while the values are read */
    atomic_bool owned;
    uint64_t turn; /* counts the values added, in twos */
    kiln_node *_Atomic nodes[KILN_ROSTER_LENGTH];
    uint64_t turns[KILN_ROSTER_LENGTH]; /* when each was added, plus 1 for a summary */
    struct kiln_roster *next;
} kiln_roster;

/* Until the thread first lists a value, one with no slots. */
extern _Thread_local kiln_roster *kiln_own_roster;

/* Frees a slot of the thread's roster, or gives it one. Returns false if there is no memory for that. */
__attribute__((cold)) bool kiln_roster_make_room(void);

/* Lists a value in the thread's roster, which has room, and returns its slot. */
KILN_INLINE uint8_t kiln_roster_add(kiln_roster *own, kiln_node *node, bool summary)
{
    unsigned slot = (unsigned)__builtin_ctz(own->free);
    own->free &= own->free - 1;
    own->turn += 2;
    own->turns[slot] = own->turn + summary;
    atomic_store_explicit(&own->nodes[slot], node, memory_order_relaxed);
    return (uint8_t)slot;
}

/* If the value was forgotten, its slot may have another by now. */
KILN_INLINE void kiln_roster_remove_own(kiln_roster *own, unsigned slot, const kiln_node *node)
{
    if (KILN_UNLIKELY(atomic_load_explicit(&own->nodes[slot], memory_order_relaxed) != node))
        return;
    atomic_store_explicit(&own->nodes[slot], NULL, memory_order_relaxed);
    own->free |= 1U << slot;
}

/* The same for any thread's roster. */
void kiln_roster_remove(kiln_roster *roster, unsigned slot, kiln_node *node);

/* How many values the calling thread's roster lists, and how many of them it was given as summaries. */
int kiln_roster_count(void);
int kiln_roster_summaries(void);

/* Gives new references to those of them that are still lazy, oldest first, and returns their number. Forgets
 * the rest. */
int kiln_roster_read(kiln_node **nodes);

/* Takes a value off the calling thread's roster; with NULL, all that there are. */
void kiln_roster_forget(const kiln_node *node);

#endif
