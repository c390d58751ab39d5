/* Arithmetic and checks on shapes. `operation` names the user's call in any error. */
#ifndef KILN_GRAPH_SHAPE_H
#define KILN_GRAPH_SHAPE_H

#include <kiln/types.h>

/* Refuses a bad rank, a negative size, a bad dtype, and a size in bytes that overflows. A rank of -1, the
 * shape of NULL, is passed on as NULL is. */
kiln_status kiln_shape_check(const char *operation, const kiln_shape *shape, kiln_dtype dtype);

/* The number of elements of a checked shape. */
static inline int64_t kiln_shape_count(const kiln_shape *shape)
{
    int64_t count = 1;
    for (int d = 0; d < shape->rank; d++)
        count *= shape->size[d];
    return count;
}

static inline bool kiln_shape_equal(const kiln_shape *a, const kiln_shape *b)
{
    if (a->rank != b->rank)
        return false;
    for (int d = 0; d < a->rank; d++)
        if (a->size[d] != b->size[d])
            return false;
    return true;
}

/* Widens `*shape` to what it and `other` broadcast to. */
kiln_status kiln_shape_broadcast(const char *operation, kiln_shape *shape, const kiln_shape *other);

/* Row-major strides, in elements. */
void kiln_shape_strides(const kiln_shape *shape, int64_t *stride);

/* How an array without gaps lies in memory: a digit for each dimension longer than 1, which is its number
 * plus 1, with the fastest in the lowest place. Or one of the two values here, which both lie in row-major
 * order. */
typedef uint32_t kiln_order;
enum { KILN_ORDER_BITS = 4, KILN_ORDER_ANY = 0, KILN_ORDER_ROWS = 1 };

void kiln_shape_strides_in(const kiln_shape *shape, kiln_order order, int64_t *stride);

/* Turns a possibly negative axis into one of [0, rank). */
kiln_status kiln_axis_resolve(const char *operation, int rank, int *axis);

/* The axes as a set of bits; refuses one that is out of range or named twice. */
kiln_status kiln_axes_resolve(const char *operation, int rank, const kiln_axes *axes, unsigned *set);

/* "(3, 4)", for messages: kiln_shape_text(&shape).text */
typedef struct kiln_shape_words {
    char text[KILN_MAX_RANK * 22 + 4];
} kiln_shape_words;
kiln_shape_words kiln_shape_text(const kiln_shape *shape);

#endif
