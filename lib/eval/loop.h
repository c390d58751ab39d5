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

/* Whether the thread's values still come as they did in the last turn. A longer turn than a stretch is a
 * stretch by itself. */
KILN_INLINE bool kiln_loop_is_steady(void)
{
    return kiln_loop_rhythm.since < kiln_loop_rhythm.period && kiln_loop_rhythm.since < KILN_LOOP_NODES;
}

/* For every lazy value that gets a handle of the program's own. Returns whether it may end a stretch. */
KILN_INLINE bool kiln_loop_follow(const kiln_node *value, uint32_t nodes)
{
    kiln_rhythm *rhythm = &kiln_loop_rhythm;
    rhythm->trail = 16 * rhythm->trail + value->op + 5U * value->kind;
    if (KILN_LIKELY(rhythm->trail != rhythm->beat)) {
        rhythm->since++;
        return nodes > KILN_LOOP_NODES / 2 && !kiln_loop_is_steady();
    }
    rhythm->period = (uint16_t)(rhythm->since + 1);
    rhythm->since = 0;
    return nodes >= KILN_LOOP_NODES;
}

/* For such a value, before it gets its handle. Those handles do not tell state from temporaries, so this cuts
 * when the fewest of them are alive, and from then on at that point of a turn. It never fails: an error is
 * met again by whatever needs the value. */
void kiln_loop_notice(kiln_node *value);

#endif
