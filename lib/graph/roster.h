/* The lazy values that a thread's program keeps beyond a scope, by a variable or a handle of its own. In a
 * loop these are its state, which is best evaluated together. A roster holds no references: a handle takes
 * its value off before it lets go, on whichever thread. Rosters are hints, and forget values when full. */
#ifndef KILN_GRAPH_ROSTER_H
#define KILN_GRAPH_ROSTER_H

#include "graph/node.h"

#define KILN_ROSTER_LENGTH 30

/* A value of no more nodes, unless it is a summary, costs less to compute again than to keep track of. */
#define KILN_ROSTER_FEW_NODES 16

/* Which roster lists a value, counted from 1, and where. */
typedef struct kiln_listing {
    uint8_t roster, slot;
} kiln_listing;

kiln_listing kiln_roster_add(kiln_node *node, bool summary);
void kiln_roster_remove(kiln_listing listing, const kiln_node *node);

/* How many values the calling thread's roster lists, and how many of them it was given as summaries. */
int kiln_roster_count(void);
int kiln_roster_summaries(void);

/* Gives new references to those of them that are still lazy, oldest first, and returns their number. Forgets
 * the rest. */
int kiln_roster_read(kiln_node **nodes);

/* Takes a value off the calling thread's roster. */
void kiln_roster_forget(const kiln_node *node);

#endif
