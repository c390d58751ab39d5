/* Arithmetic and checks on shapes. */
#include "graph/shape.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

/* No array is this large, and it leaves index arithmetic room to go past an axis's ends without overflow. */
#define MOST_BYTES (INT64_MAX / 4)

kiln_status kiln_shape_check(const char *operation, const kiln_shape *shape, kiln_dtype dtype)
{
    if (shape->rank == -1)
        return kiln_fail_null(operation);
    if (shape->rank < 0 || shape->rank > KILN_MAX_RANK)
        return kiln_fail(KILN_ERROR_SHAPE, "%s: %d dimensions asked for; an array has 0 to %d", operation,
                         shape->rank, KILN_MAX_RANK);
    int64_t bytes = (int64_t)kiln_dtype_size(dtype);
    if (!bytes)
        return kiln_fail(KILN_ERROR_TYPE, "%s: %d is not an element type", operation, (int)dtype);
    for (int d = 0; d < shape->rank; d++) {
        if (shape->size[d] < 0)
            return kiln_fail(KILN_ERROR_SHAPE, "%s: shape %s has a negative size", operation,
                             kiln_shape_text(shape).text);
        if (shape->size[d] && (__builtin_mul_overflow(bytes, shape->size[d], &bytes) || bytes > MOST_BYTES))
            return kiln_fail(KILN_ERROR_MEMORY,
                             "%s: out of memory: no machine can hold %s elements of shape %s", operation,
                             kiln_dtype_name(dtype), kiln_shape_text(shape).text);
    }
    return KILN_OK;
}

kiln_status kiln_shape_broadcast(const char *operation, kiln_shape *shape, const kiln_shape *other)
{
    if (other->rank == 0 || kiln_shape_equal(shape, other))
        return KILN_OK;
    kiln_shape result = shape->rank >= other->rank ? *shape : *other;
    const kiln_shape *shorter = shape->rank >= other->rank ? other : shape;
    for (int d = 0; d < shorter->rank; d++) {
        int64_t *size = &result.size[result.rank - shorter->rank + d];
        if (*size == 1)
            *size = shorter->size[d];
        else if (shorter->size[d] != 1 && shorter->size[d] != *size)
            return kiln_fail(KILN_ERROR_SHAPE, "%s: shapes %s and %s do not broadcast", operation,
                             kiln_shape_text(shape).text, kiln_shape_text(other).text);
    }
    *shape = result;
    return shorter->rank == 0 ? KILN_OK : kiln_shape_check(operation, shape, KILN_BOOL);
}

void kiln_shape_strides(const kiln_shape *shape, int64_t *stride)
{
    int64_t step = 1;
    for (int d = shape->rank - 1; d >= 0; d--) {
        stride[d] = step;
        step *= shape->size[d] ? shape->size[d] : 1;
    }
}

void kiln_shape_strides_in(const kiln_shape *shape, kiln_order order, int64_t *stride)
{
    kiln_shape_strides(shape, stride);
    if (order <= KILN_ORDER_ROWS)
        return;
    for (int64_t step = 1; order != 0; order >>= KILN_ORDER_BITS) {
        unsigned d = order % (1U << KILN_ORDER_BITS) - 1;
        stride[d] = step;
        step *= shape->size[d];
    }
}

kiln_status kiln_axis_resolve(const char *operation, int rank, int *axis)
{
    if (*axis < -rank || *axis >= rank)
        return kiln_fail(KILN_ERROR_SHAPE, "%s: axis %d is out of range for an array of %d dimension%s",
                         operation, *axis, rank, rank == 1 ? "" : "s");
    if (*axis < 0)
        *axis += rank;
    return KILN_OK;
}

kiln_status kiln_axes_resolve(const char *operation, int rank, const kiln_axes *axes, unsigned *set)
{
    *set = axes->count == -1 ? (1U << rank) - 1 : 0;
    if (axes->count < -1 || axes->count > KILN_MAX_RANK)
        return kiln_fail(KILN_ERROR_SHAPE, "%s: %d axes named; an array has at most %d", operation,
                         axes->count, KILN_MAX_RANK);
    for (int i = 0; i < axes->count; i++) {
        int axis = axes->axis[i];
        kiln_status status = kiln_axis_resolve(operation, rank, &axis);
        if (status != KILN_OK)
            return status;
        if (*set >> axis & 1)
            return kiln_fail(KILN_ERROR_SHAPE, "%s: axis %d is named twice", operation, axis);
        *set |= 1U << axis;
    }
    return KILN_OK;
}

kiln_shape_words kiln_shape_text(const kiln_shape *shape)
{
    kiln_shape_words words = {"("};
    size_t length = 1;
    for (int d = 0; d < shape->rank && d < KILN_MAX_RANK; d++)
        length += (size_t)snprintf(words.text + length, sizeof words.text - length, "%s%" PRId64,
                                   d ? ", " : "", shape->size[d]);
    snprintf(words.text + length, sizeof words.text - length, "%s)", shape->rank == 1 ? "," : "");
    return words;
}
