/* Norms of vectors and of matrices. */
#include "ops/numerics/problem.h"

#include <math.h>

static kiln_array *magnitudes(const kiln_array *x)
{
    return kiln_abs(kiln_cast(x, kiln_dtype_computed(kiln_dtype_of(x))));
}

static kiln_array *sum_of_squares(const kiln_array *x, kiln_axes axes)
{
    return kiln_sum(kiln_square(x), axes);
}

/* One pass makes three sums: the plain one, one scaled down for where that overflows, and one scaled up for
 * where it is so small that underflow may show. The floor under the second is lost beside any sum that is
 * chosen, and keeps its squares from underflowing, which is slow. */
static kiln_array *guarded_length(const kiln_array *x, kiln_axes axes)
{
    bool single = kiln_dtype_of(x) == KILN_F32;
    const kiln_node *node = kiln_handle_peek("norm", x);
    /* No square of an f32 leaves the range of an f64, but on most GPUs that type is far slower. */
    if (single && node && node->device->info.kind == KILN_DEVICE_CPU && node->device->info.has_f64)
        return kiln_cast(kiln_sqrt(sum_of_squares(kiln_cast(x, KILN_F64), axes)), KILN_F32);
    const double down = single ? 0x1p-65 : 0x1p-513, up = single ? 0x1p89 : 0x1p574;
    kiln_array *plain = sum_of_squares(x, axes), *raised = sum_of_squares(kiln_mul(x, up), axes);
    kiln_array *lowered = sum_of_squares(kiln_add(kiln_mul(x, down), single ? 0x1p-60 : 0x1p-500), axes);
    kiln_array *huge = kiln_equal(plain, INFINITY), *tiny = kiln_less(plain, single ? 0x1p-70 : 0x1p-900);
    kiln_array *root = kiln_sqrt(kiln_where(huge, lowered, kiln_where(tiny, raised, plain)));
    return kiln_where(huge, kiln_mul(root, 1 / down), kiln_where(tiny, kiln_mul(root, 1 / up), root));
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
    bool is_complex = node && kiln_dtype_is(node->dtype, KILN_CLASS_COMPLEX);
    return guarded_length(is_complex ? magnitudes(x) : kiln_cast(x, kiln_dtype_computed(kiln_dtype_of(x))),
                          axes);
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
    kiln_problem p;
    kiln_problem_open(&p, "matrix_norm", a, NULL, KILN_ANY_MATRIX);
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
