/* Turns an index into the shape and the view that it selects, and makes the views that many operations share.
 */
#ifndef KILN_OPS_SUBSCRIPT_H
#define KILN_OPS_SUBSCRIPT_H

#include "graph/node.h"

#include <kiln/index.h>

typedef struct kiln_selection {
    kiln_shape shape;
    kiln_view view;
    int arrays; /* how many subscripts are arrays */
    /* For each subscript, the first axis of `shape` at or after it. */
    int axis[KILN_MAX_SUBSCRIPTS];
} kiln_selection;

/* Applies ranges, positions, new axes and the ellipsis to an array of shape `source`. The axes that an array
 * subscript covers (one for integers, its rank for a mask) are taken whole, for the caller to gather from. */
kiln_status kiln_index_resolve(const char *operation, const kiln_shape *source, const kiln_index *index,
                               kiln_selection *selection);

/* The same for a box, which has a start and a size for each axis of `source`. */
kiln_status kiln_box_resolve(const char *operation, const kiln_shape *source, const int64_t *start,
                             const int64_t *size, kiln_selection *selection);

/* Refuses a result of more than KILN_MAX_RANK dimensions. */
kiln_status kiln_rank_require(const char *operation, int rank);

/* Grow the size of an axis. They refuse a negative amount, and a result that overflows. */
kiln_status kiln_size_add(const char *operation, int64_t *size, int64_t amount);
kiln_status kiln_size_multiply(const char *operation, int64_t *size, int64_t amount);

/* Inserts an axis of `size`, along which nothing changes, into a view and its shape. There is room for it. */
void kiln_view_insert(kiln_view *view, kiln_shape *shape, int axis, int64_t size);

/* The node with its axes in another order: axis i of the result is axis order[i]. Consumes the node. */
kiln_node *kiln_permuted(kiln_node *node, const int *order);

/* The node with its axes reversed. Consumes it. */
kiln_node *kiln_transposed(kiln_node *node);

/* Positions [start, start + size) of one axis. Consumes the node. */
kiln_node *kiln_narrowed(kiln_node *node, int axis, int64_t start, int64_t size);

/* The node behind a handle, borrowed, with `*axis` resolved against its rank; NULL with an error. */
kiln_node *kiln_peek_axis(const char *operation, const kiln_array *array, int *axis);

/* The same for a list of axes, which becomes a set of bits. */
kiln_node *kiln_peek_axes(const char *operation, const kiln_array *array, const kiln_axes *axes,
                          unsigned *set);

/* The view that changes nothing, to start from. */
static inline kiln_view kiln_view_identity(void)
{
    return (kiln_view){.step = {1, 1, 1, 1, 1, 1, 1, 1}, .source = {0, 1, 2, 3, 4, 5, 6, 7}};
}

#endif
