/* Windows that slide over the last axes of an array: what convolutions, layers and rank filters are made of.
 */
#ifndef KILN_OPS_NUMERICS_WINDOW_H
#define KILN_OPS_NUMERICS_WINDOW_H

#include "ops/numerics/common.h"

#define KILN_MAX_WINDOW_RANK 3

/* Along each of the last `rank` axes, tap t of window i is element i * stride + t * dilation - lead. */
typedef struct kiln_window {
    int rank;
    kiln_pad_mode edge;
    int64_t taps[KILN_MAX_WINDOW_RANK], count[KILN_MAX_WINDOW_RANK], lead[KILN_MAX_WINDOW_RANK];
    int64_t stride[KILN_MAX_WINDOW_RANK], dilation[KILN_MAX_WINDOW_RANK];
} kiln_window;

/* A window of stride and dilation 1, for the caller to size. */
static inline kiln_window kiln_window_of_rank(int rank, kiln_pad_mode edge)
{
    return (kiln_window){.rank = rank, .edge = edge, .stride = {1, 1, 1}, .dilation = {1, 1, 1}};
}

/* How many taps a window has, and how many windows there are. */
int64_t kiln_window_taps(const kiln_window *window);
int64_t kiln_window_count(const kiln_window *window);

/* The part of the array that the windows cover, padded. The functions below read this. */
kiln_array *kiln_window_cover(const kiln_array *array, const kiln_window *window);

/* The same, stored. */
kiln_array *kiln_window_stored_cover(const kiln_array *array, const kiln_window *window);

/* A lazy array of the same value. The planner sees that slices of it overlap, and shares their loads, where
 * slices of a stored array would each be an operand of their own. */
kiln_array *kiln_as_one_operand(const kiln_array *array);

/* One tap of every window, by its row-major number: a view of the shape (..., count...). It borrows the node.
 */
kiln_node *kiln_window_tap(kiln_node *cover, const kiln_window *window, int64_t tap);

/* Every tap of every window: a view of the shape (..., taps..., count...), which must have a possible rank.
 */
kiln_array *kiln_window_unfold(const char *operation, const kiln_array *cover, const kiln_window *window);

/* An array of the shape (batch..., last `rank` axes), broadcast to `batch`, with those leading axes as one.
 */
kiln_array *kiln_batch_as_one_axis(const kiln_array *array, kiln_shape batch, int rank);

/* `batch`, followed by the last `rank` sizes of the array. */
kiln_shape kiln_shape_in_batch(const kiln_array *array, kiln_shape batch, int rank);

#endif
