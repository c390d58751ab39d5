/* Norms of vectors and of matrices. */
#include "ops/numerics/problem.h"

#include <math.h>

static kiln_array *magnitudes(const kiln_array *x)
{
    return kiln_abs(kiln_cast(x, kiln_dtype_computed(kiln_dtype_of(x))));
}

/* The length of the magnitudes that `chosen` picks, which are multiplied by `scale` while they are squared.
 */
static kiln_array *scaled_length(const kiln_array *magnitude, const kiln_array *chosen, double scale,
                                 kiln_axes axes)
{
    kiln_array *squares = kiln_square(kiln_mul(kiln_where(chosen, magnitude, 0), scale));
    return kiln_div(kiln_sqrt(kiln_sum(squares, axes)), scale);
}

/* Blue's method: huge, middling and tiny elements have a sum each, all made in one pass. The limits and
 * scales keep every square normal, with room for 2^47 of them. */
static kiln_array *guarded_length(const kiln_array *magnitude, kiln_axes axes)
{
    bool single = kiln_dtype_of(magnitude) == KILN_F32;
    const kiln_node *node = kiln_handle_peek("norm", magnitude);
    /* No square of an f32 leaves the range of an f64, but on most GPUs that type is far slower. */
    if (single && node && node->device->info.kind == KILN_DEVICE_CPU && node->device->info.has_f64)
        return kiln_cast(kiln_sqrt(kiln_sum(kiln_square(kiln_cast(magnitude, KILN_F64)), axes)), KILN_F32);
    kiln_array *huge = kiln_greater(magnitude, single ? 0x1p40 : 0x1p480);
    kiln_array *tiny = kiln_less(magnitude, single ? 0x1p-60 : 0x1p-500);
    kiln_array *middling = scaled_length(magnitude, kiln_equal(huge, tiny), 1, axes);
    kiln_array *length =
        kiln_hypot(kiln_hypot(scaled_length(magnitude, huge, single ? 0x1p-88 : 0x1p-544, axes), middling),
                   scaled_length(magnitude, tiny, single ? 0x1p89 : 0x1p574, axes));
    return kiln_where(kiln_isnan(middling), middling, length);
}

/* One length of stored numbers in host memory is worth a look first: if the plain sum of squares is finite
 * and far above underflow, nothing that matters was lost. */
static kiln_array *euclidean(const kiln_array *x, kiln_axes axes)
{
    const kiln_node *node = kiln_handle_peek("norm", x);
    if (node && kiln_node_is_stored(node) && node->device->info.host_memory) {
        kiln_array *squares =
            kiln_sum(kiln_squared_magnitude(kiln_cast(x, kiln_dtype_computed(node->dtype))), axes);
        kiln_array *length = kiln_sqrt(squares);
        double value = 0;
        if (kiln_size(length) == 1 && kiln_item(length, &value) != KILN_OK)
            return NULL;
        if (isfinite(value) && value > (kiln_dtype_of(length) == KILN_F32 ? 0x1p-30 : 0x1p-450))
            return length;
    }
    return guarded_length(magnitudes(x), axes);
}

/* The powers are of ratios to the element that dominates them. */
static kiln_array *general(const kiln_array *magnitude, double order, kiln_axes axes)
{
    kiln_array *extreme =
        order > 0 ? kiln_max(magnitude, KILN_KEEP(axes)) : kiln_min(magnitude, KILN_KEEP(axes));
    kiln_array *unit = kiln_where(kiln_logical_and(kiln_isfinite(extreme), extreme), extreme, 1);
    kiln_array *sum = kiln_sum(kiln_pow(kiln_div(magnitude, unit), order), axes);
    return kiln_mul(kiln_pow(sum, 1 / order), kiln_reshape(unit, kiln_shape_of(sum)));
}

static kiln_array *norm_of_magnitudes(const kiln_array *magnitude, double order, kiln_axes axes)
{
    if (order == 1 || kiln_size(magnitude) == 0)
        return kiln_sum(magnitude, axes);
    if (order == 0)
        return kiln_count(magnitude, axes);
    if (isinf(order))
        return order > 0 ? kiln_max(magnitude, axes) : kiln_min(magnitude, axes);
    return general(magnitude, order, axes);
}

static kiln_array *as_norm_of(const kiln_array *x, const kiln_array *norm)
{
    return kiln_cast(norm, kiln_dtype_part(kiln_dtype_fractional(kiln_dtype_of(x))));
}

kiln_array *kiln_vector_norm(const kiln_array *x, double order, kiln_axes axes)
{
    const kiln_node *node = kiln_handle_peek("vector_norm", x);
    if (!node || kiln_axes_spell_out("vector_norm", node->shape.rank, &axes) != KILN_OK)
        return NULL;
    if (isnan(order))
        return KILN_REFUSE(KILN_ERROR_ARGUMENT, "vector_norm: the order is NaN; the Euclidean norm's is 2");
    kiln_scope *scope = kiln_scope_open();
    kiln_array *norm = order == 2 ? euclidean(x, axes) : norm_of_magnitudes(magnitudes(x), order, axes);
    return kiln_scope_return(scope, as_norm_of(x, norm));
}

static kiln_array *norm_of_spectrum(const kiln_array *a, double order)
{
    kiln_problem p = kiln_problem_open("matrix_norm", a, NULL, KILN_ANY_MATRIX);
    kiln_array *s = kiln_problem_svd(&p, false, KILN_THIN).s;
    return kiln_problem_return(&p, norm_of_magnitudes(s, order, KILN_AXIS(-1)), NULL, NULL);
}

static kiln_array *matrix_norm(const kiln_array *a, kiln_norm_kind kind)
{
    if (kind == KILN_NORM_SPECTRAL || kind == KILN_NORM_NUCLEAR)
        return norm_of_spectrum(a, kind == KILN_NORM_SPECTRAL ? INFINITY : 1);
    if (kind == KILN_NORM_FROBENIUS)
        return euclidean(a, KILN_AXES(-2, -1));
    return norm_of_magnitudes(kiln_sum(magnitudes(a), KILN_AXIS(kind == KILN_NORM_ONE ? -2 : -1)), INFINITY,
                              KILN_AXIS(-1));
}

kiln_array *kiln_matrix_norm(const kiln_array *a, kiln_norm_kind kind)
{
    const kiln_node *node = kiln_handle_peek("matrix_norm", a);
    if (!node || !kiln_is_choice("matrix_norm", "kiln_norm_kind", kind, KILN_NORM_NUCLEAR))
        return NULL;
    if (node->shape.rank < 2)
        return KILN_REFUSE(KILN_ERROR_SHAPE, "matrix_norm: shape %s holds no matrices; use kiln_vector_norm",
                           kiln_shape_text(&node->shape).text);
    kiln_scope *scope = kiln_scope_open();
    return kiln_scope_return(scope, as_norm_of(a, matrix_norm(a, kind)));
}
