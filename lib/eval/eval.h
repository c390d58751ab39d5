/* Evaluation, as the operations see it.
 *
 * Barriers (scans, sorts, products and the like) are not nodes. They run when called: they get their inputs
 * from kiln_eval_contiguous or kiln_eval_nodes, queue their work into kiln_node_allocate's buffer, and return
 * that stored node. */
#ifndef KILN_EVAL_EVAL_H
#define KILN_EVAL_EVAL_H

#include "graph/handle.h"

/* The node, which it consumes, with part of its graph evaluated if that has grown too large or pins too much
 * memory. Passes NULL on. */
kiln_node *kiln_eval_bounded(kiln_node *node);

/* How every operation returns: a handle to the node, once bounded. */
kiln_array *kiln_result(kiln_node *node);

/* kiln_assign for a node, which it consumes. */
kiln_status kiln_eval_assign(kiln_array **variable, kiln_node *node);

/* Stores the nodes, which it borrows. Those that were lazy lie in the order of their operands. */
kiln_status kiln_eval_nodes(size_t count, kiln_node *const *nodes);

/* The same, but those that were lazy become row-major. The rest keep their strides. */
kiln_status kiln_eval_in_rows(size_t count, kiln_node *const *nodes);

/* A lazy node of the same value as `node`, which it consumes. Its readers fuse with that graph, but if it is
 * evaluated for its own sake, `take` makes it. `a` and `b` are borrowed, `b` may be NULL, and the three
 * `words` are kept in the node. */
kiln_node *kiln_with_shortcut(kiln_node *node, kiln_shortcut *take, kiln_node *a, kiln_node *b,
                              const int64_t *words);

/* A stored node of the same value for which kiln_node_is_contiguous holds. Consumes `node`; passes NULL on.
 */
kiln_node *kiln_eval_contiguous(kiln_node *node);

/* A stored row-major copy in a buffer of its own, at offset 0. Consumes `node`; passes NULL on. */
kiln_node *kiln_eval_copy(kiln_node *node);

/* Computes `value` straight into `target`, a stored node of the same shape and type, with any strides. It
 * borrows both. `value` must not read what is written. */
kiln_status kiln_eval_into(kiln_node *target, kiln_node *value);

/* If a stack, or else the last axis, is this short and is joined by choices on kiln_node_inside, one kernel
 * stores it and makes no piece in vain. */
int kiln_short_join(const kiln_device *device, kiln_dtype dtype, bool stack);

/* The elements of `values` at which `mask` holds, in order, as a stored node; both have one dimension and one
 * length. Neither is stored on the way. Consumes both; waits for the device. */
kiln_node *kiln_eval_compact(kiln_node *values, kiln_node *mask);

/* `base` as `writer` changes it. Consumes the three nodes; `index` may be NULL, but a NULL `base` or `value`
 * is passed on. The write waits until the result is needed or written to again. By then the handles that
 * could see the old contents are usually gone, and it happens in place; otherwise it happens on a copy. */
kiln_node *kiln_eval_write(kiln_node *base, kiln_node *value, kiln_node *index, const kiln_view *region,
                           kiln_writer *writer);

/* The writer that puts `value` into the view `region` of the target, which has the shape of `value`. */
kiln_writer kiln_write_region;

#endif
