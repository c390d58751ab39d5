/* What the files of lib/eval share about evaluating round waiting writes. */
#ifndef KILN_EVAL_WRITE_H
#define KILN_EVAL_WRITE_H

#include "eval/walk.h"

typedef struct kiln_evaluation {
    kiln_node *target; /* where the one node goes; NULL to store each node in itself */
    bool repeats;      /* the second half of one operation: reading a value again is no reason to store it */
    bool in_rows;      /* the nodes are stored in row-major order, whatever their operands' */
    bool cuts;         /* it stores what lies under the first root, which stays lazy */
} kiln_evaluation;

kiln_status kiln_evaluate(size_t count, kiln_node *const *nodes, const kiln_evaluation *how);

/* Stores the wanted vertices of a complete walk. */
kiln_status kiln_evaluate_walk(kiln_walk *walk, const kiln_evaluation *how);

/* kiln_walk_begin, once the waiting writes under the roots have been made. */
kiln_walk *kiln_walk_past_writes(size_t count, kiln_node *const *roots);

#endif
