/* Rearranging arrays. These are index arithmetic that fuses into whatever reads the result: nothing is
 * copied, except by a concatenation of many arrays. Negative axes count from the end. */
#ifndef KILN_VIEW_H
#define KILN_VIEW_H

#include <kiln/index.h>

/* The same elements, in row-major order, in another shape. One size may be -1, for whatever is left. */
KILN_API kiln_array *kiln_reshape(const kiln_array *array, kiln_shape shape);

/* The same elements along one axis. */
KILN_API kiln_array *kiln_flatten(const kiln_array *array);

/* Removes axes of size 1: those named, or every one for KILN_ALL. */
KILN_API kiln_array *kiln_squeeze(const kiln_array *array, kiln_axes axes);

/* Inserts an axis of size 1, which is `axis` of the result. */
KILN_API kiln_array *kiln_expand_dims(const kiln_array *array, int axis);

/* Axis i of the result is axis order.axis[i] of the array. */
KILN_API kiln_array *kiln_permute(const kiln_array *array, kiln_axes order);

/* Reverses the order of the axes. */
KILN_API kiln_array *kiln_transpose(const kiln_array *array);

/* Exchanges two axes. */
KILN_API kiln_array *kiln_swap_axes(const kiln_array *array, int first, int second);

/* Moves an axis to another position; the rest keep their order. */
KILN_API kiln_array *kiln_move_axis(const kiln_array *array, int from, int to);

/* Stretches axes of size 1, and adds leading axes, to reach `shape`. */
KILN_API kiln_array *kiln_broadcast_to(const kiln_array *array, kiln_shape shape);

/* NumPy's array[index]: kiln_slice(x, KILN_INDEX(KILN_RANGE(1, -1), 0)) is x[1:-1, 0]. See kiln/index.h. */
KILN_API kiln_array *kiln_slice(const kiln_array *array, kiln_index index);

/* The same for an index that is made at run time, as a binding's is. Only its `count` subscripts are read. */
KILN_API kiln_array *kiln_slice_at(const kiln_array *array, const kiln_index *index);

/* The box of `size[axis]` positions from `start[axis]`, for each axis of the array. It must lie inside. This
 * is the cheapest slice whose place is known only at run time. */
KILN_API kiln_array *kiln_slice_box(const kiln_array *array, const int64_t *start, const int64_t *size);

/* Reverses the elements along the axes. */
KILN_API kiln_array *kiln_flip(const kiln_array *array, kiln_axes axes);

/* Moves elements `shift` places up an axis; those that leave at one end return at the other. */
KILN_API kiln_array *kiln_roll(const kiln_array *array, int64_t shift, int axis);

/* Repeats the whole array along each axis. The shorter of its shape and `repeats` is filled with leading
 * ones. */
KILN_API kiln_array *kiln_tile(const kiln_array *array, kiln_shape repeats);

/* Repeats each element `count` times along an axis. */
KILN_API kiln_array *kiln_repeat(const kiln_array *array, int64_t count, int axis);

/* What padding holds, shown for two places on each side of a b c. */
typedef enum kiln_pad_mode {
    KILN_PAD_ZERO,      /* 0 0 a b c 0 0 */
    KILN_PAD_EDGE,      /* a a a b c c c */
    KILN_PAD_WRAP,      /* b c a b c a b */
    KILN_PAD_SYMMETRIC, /* b a a b c c b */
    KILN_PAD_REFLECT    /* c b a b c b a */
} kiln_pad_mode;

/* Adds before.size[i] and after.size[i] elements at the ends of axis i. A single width serves every axis. */
KILN_API kiln_array *kiln_pad(const kiln_array *array, kiln_shape before, kiln_shape after,
                              kiln_pad_mode mode);

/* The same, filled with `value`: a number, or an array of rank 0, which is converted to the array's type. */
KILN_API kiln_array *kiln_pad_constant(const kiln_array *array, kiln_shape before, kiln_shape after,
                                       kiln_operand value);
#define kiln_pad_constant(array, before, after, value)                                                       \
    kiln_pad_constant(array, before, after, KILN_OPERAND(value))

/* The windows of `size` elements that start every `step` along an axis. That axis then counts the windows,
 * and a new last axis runs within each. */
KILN_API kiln_array *kiln_sliding_windows(const kiln_array *array, int64_t size, int64_t step, int axis);

/* Joins arrays along an axis, promoting their types: kiln_concatenate(KILN_ARRAYS(a, b), 0). */
KILN_API kiln_array *kiln_concatenate(size_t count, const kiln_array *const *arrays, int axis);

/* Joins arrays of one shape along a new axis, which is `axis` of the result. */
KILN_API kiln_array *kiln_stack(size_t count, const kiln_array *const *arrays, int axis);

#endif
