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

/* For a value of over half a stretch that is about to get a handle of the program's own. Such handles do not
 * tell state from temporaries, so this cuts when the fewest of them are alive. It never fails: an error is
 * met again by whatever needs the value. */
void kiln_loop_notice(kiln_node *value);

#endif
