/* The operations that cannot fuse, because an element of the result depends on many others in no fixed
 * pattern: scans, sorts and scatters. Each goes to the plugin's slot if the device has host memory, and
 * otherwise to the kernels of kernels/cl. They take integers and floats of 32 and 64 bits; lib/ops widens the
 * rest. */
#ifndef KILN_BARRIER_BARRIER_H
#define KILN_BARRIER_BARRIER_H

#include "eval/eval.h"
#include "kernel/jobs.h"

/* `values` scanned along `axis` by ADD, MULTIPLY, MAXIMUM or MINIMUM; consumes it and passes NULL on. `heads`
 * is NULL, or a borrowed bool node of the same shape that marks where the scan starts afresh. */
kiln_node *kiln_barrier_scan(kiln_node *values, kiln_node *heads, int axis, kiln_op op, bool exclusive);

typedef struct kiln_sort_request {
    bool descending;
    bool ordered;          /* the positions are wanted */
    int bits;              /* how many low bits hold an integer key; 0 for all */
    int64_t wanted;        /* how many at the start of each row must be right; 0 for all */
    kiln_sort_focus focus; /* as in the job */
} kiln_sort_request;

/* Sorts along the last axis and returns the keys in order. If the request is `ordered`, `*order` receives
 * where they come from, as KILN_I64, or NULL on failure. Consumes `keys`; passes NULL on. */
kiln_node *kiln_barrier_sort(kiln_node *keys, const kiln_sort_request *request, kiln_node **order);

/* Writers for kiln_eval_write. `index` is KILN_I32 or KILN_I64 along one axis, and in range, negative
 * positions counting from the end. The region's step[0] is the length of a row: the target is taken as rows
 * of that length, and the value has the shape (positions, that length), or rank 0 for the same everywhere. */
kiln_writer kiln_write_rows;          /* any type; the last value for a row stays */
kiln_writer kiln_write_distinct_rows; /* the same, where no row is named twice */
kiln_writer kiln_add_rows;            /* complex types too */
kiln_writer kiln_multiply_rows, kiln_minimize_rows, kiln_maximize_rows;

#endif
