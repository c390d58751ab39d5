/* Loops that never evaluate. Their graphs are cut at the loop's state, and at the same point of a turn each
 * time, so that every stretch runs the same plan. */
#ifndef KILN_EVAL_LOOP_H
#define KILN_EVAL_LOOP_H

#include "graph/node.h"

/* The length of a stretch: enough work to repay an evaluation and a trip through memory, in a kernel that
 * still compiles quickly. */
#define KILN_LOOP_NODES 96

/* Evaluates the variables that `value` is computed from, and the rest of the program's state that shares work
 * with them. Theirs was an earlier turn, whose temporaries are gone, so their buffers can be reused; `value`
 * stays lazy, to fuse with what reads it. */
kiln_status kiln_loop_cut(kiln_node *value);

/* How the thread's latest values were made, by which it knows the same point of a later turn. */
typedef struct kiln_rhythm {
    uint32_t trail;  /* a hash of the last 8 */
    uint32_t beat;   /* the trail at the last cut */
    uint16_t since;  /* values made since the trail was that */
    uint16_t period; /* and between then and the time before */
} kiln_rhythm;

extern _Thread_local kiln_rhythm kiln_loop_rhythm;

/* For every lazy value that gets a handle of the program's own. */
KILN_INLINE void kiln_loop_follow(const kiln_node *value)
{
    kiln_rhythm *rhythm = &kiln_loop_rhythm;
    rhythm->trail = 16 * rhythm->trail + value->op + 5U * value->kind;
    rhythm->since++;
    if (rhythm->trail == rhythm->beat) {
        rhythm->period = rhythm->since;
        rhythm->since = 0;
    }
}

/* For a value of over half a stretch that is about to get a handle of the program's own. Such handles do not
 * tell state from temporaries, so this cuts when the fewest of them are alive, and from then on at that point
 * of a turn. It never fails: an error is met again by whatever needs the value. */
void kiln_loop_notice(kiln_node *value);

#endif
