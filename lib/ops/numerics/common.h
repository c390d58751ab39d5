/* What the numerical functions share. They are written on the public API, each inside a scope of its own, so
 * the functions here borrow their arguments, return handles of the innermost scope and pass NULL on. */
#ifndef KILN_OPS_NUMERICS_COMMON_H
#define KILN_OPS_NUMERICS_COMMON_H

#include "base/error.h"
#include "kernel/counting.h"
#include "ops/operand.h"

#include <kiln.h>

/* Records an error and gives NULL. */
#define KILN_REFUSE(...) (kiln_fail(__VA_ARGS__), (void *)NULL)

/* The type of a mean: f64 for bools and integers, else the type itself. */
static inline kiln_dtype kiln_dtype_fractional(kiln_dtype dtype)
{
    return kiln_dtype_is(dtype, KILN_CLASS_INEXACT) ? dtype : KILN_F64;
}

/* The one of f32, f64, c64 and c128 that such results are computed in. */
static inline kiln_dtype kiln_dtype_computed(kiln_dtype dtype)
{
    return kiln_dtype_working(kiln_dtype_fractional(dtype));
}

static inline bool kiln_is_complex(const kiln_array *array)
{
    return kiln_dtype_is(kiln_dtype_of(array), KILN_CLASS_COMPLEX);
}

/* kiln_cast, without a new handle where the type is right already. */
static inline const kiln_array *kiln_as_type(const kiln_array *array, kiln_dtype dtype)
{
    return array && kiln_dtype_of(array) == dtype ? array : kiln_cast(array, dtype);
}

static inline kiln_array *kiln_squared_magnitude(const kiln_array *x)
{
    return kiln_is_complex(x) ? kiln_add(kiln_square(kiln_real(x)), kiln_square(kiln_imag(x)))
                              : kiln_square(x);
}

/* The first element of a node that is stored in host memory; otherwise NULL. */
static inline void *kiln_host_elements(const kiln_node *node)
{
    if (!node || !node->device->info.host_memory || !kiln_node_is_stored(node))
        return NULL;
    return (char *)node->storage.buffer->memory + node->storage.offset * kiln_dtypes[node->dtype].size;
}

/* Whether both arrays are there, on one device; if not, that is the error of `operation`. */
bool kiln_both_usable(const char *operation, const kiln_array *a, const kiln_array *b);

/* Whether `value` is one of an enumeration's, which end at `last`; if not, the error calls it a `what`. */
bool kiln_is_choice(const char *operation, const char *what, unsigned value, unsigned last);

/* Rewrites `*axes` as a plain list of numbers from 0, in the order given. */
kiln_status kiln_axes_spell_out(const char *operation, int rank, kiln_axes *axes);

/* The order for kiln_permute that puts the axes of such a list last. */
kiln_axes kiln_order_ending_with(int rank, const kiln_axes *last);

/* The shape without its last `count` axes, and with one more. */
kiln_shape kiln_shape_leading(kiln_shape shape, int count);
kiln_shape kiln_shape_with(kiln_shape shape, int64_t size);

/* The positions from `start` up to `stop` along an axis, which may be negative. */
kiln_array *kiln_range_along(const kiln_array *array, int axis, int64_t start, int64_t stop);

/* The box of `shape` whose corner is at `first`, or at the origin for NULL. It may reach outside the array,
 * where `edge` holds. */
kiln_array *kiln_reframe(const kiln_array *array, const int64_t *first, kiln_shape shape, kiln_pad_mode edge);

/* Each element's position along an axis of `like`, with size 1 on the other axes. */
kiln_array *kiln_positions_along(const kiln_array *like, int axis);

/* A constant array on the device of `like`. */
kiln_array *kiln_full_beside(const kiln_array *like, double value, kiln_dtype dtype, kiln_shape shape);

/* Host data as an array on the device of `like`; and an array's elements in memory from malloc. */
kiln_array *kiln_upload_beside(const kiln_array *like, const void *data, kiln_dtype dtype, kiln_shape shape);
void *kiln_download(const kiln_array *array);

/* The array, evaluated. */
kiln_array *kiln_stored(kiln_array *array);

/* Evaluates a condition, and finds whether every element of it is true. */
kiln_status kiln_holds(const kiln_array *condition, bool *everywhere);

/* The CPU's device, for work that `device` leaves to the host; the trace says so. NULL with an error. */
kiln_device *kiln_host_for(const char *operation, const kiln_device *device);

#endif
