/* Recursive filters. The feed-forward half is a convolution; the feedback, in which each sample waits for the
 * one before, runs on the host. */
#include "ops/numerics/matrices.h"
#include "ops/numerics/window.h"

#include "base/trace.h"

#include <complex.h>
#include <stdlib.h>

/* y[i] -= a[1] y[i - 1] + a[2] y[i - 2] + ... The newest sample comes last, and from a register, so that only
 * one product and one difference lie between consecutive results. */
#define DEFINE_FEEDBACK(name, type)                                                                          \
    static void name(void *row, int64_t length, const void *coefficients, int64_t order)                     \
    {                                                                                                        \
        type *y = row, previous = y[0];                                                                      \
        const type *a = coefficients;                                                                        \
        for (int64_t i = 1; i < length; i++) {                                                               \
            type sum = y[i];                                                                                 \
            for (int64_t j = kiln_lesser(i, order); j > 1; j--)                                              \
                sum -= a[j] * y[i - j];                                                                      \
            y[i] = previous = sum - a[1] * previous;                                                         \
        }                                                                                                    \
    }
DEFINE_FEEDBACK(feed_back_f32, float)
DEFINE_FEEDBACK(feed_back_f64, double)
DEFINE_FEEDBACK(feed_back_c64, float complex)
DEFINE_FEEDBACK(feed_back_c128, double complex)

/* Both have the same leading axes. */
static kiln_array *feed_back(const kiln_array *driven, const kiln_array *a)
{
    static void (*const loops[])(void *, int64_t, const void *, int64_t) = {[KILN_F32] = feed_back_f32,
                                                                            [KILN_F64] = feed_back_f64,
                                                                            [KILN_C64] = feed_back_c64,
                                                                            [KILN_C128] = feed_back_c128};
    char *coefficients = kiln_download(a);
    kiln_node *copy = coefficients ? kiln_eval_copy(kiln_handle_node("iir", driven)) : NULL;
    kiln_array *result = kiln_result(copy);
    if (!copy || !result) {
        free(coefficients);
        return NULL;
    }
    bool in_place = copy->device->info.host_memory;
    char *y = in_place ? copy->storage.buffer->memory : kiln_download(result);
    if (y) {
        int64_t length = kiln_length(result, -1), terms = kiln_length(a, -1),
                size = kiln_dtypes[copy->dtype].size;
        for (int64_t row = 0; row < copy->count / length; row++)
            loops[copy->dtype](y + row * length * size, length, coefficients + row * terms * size, terms - 1);
    }
    if (!in_place) {
        if (y)
            kiln_trace(KILN_TRACE_BACKEND, "iir runs on the host for %s", copy->device->info.name);
        result = y ? kiln_upload_beside(result, y, copy->dtype, copy->shape) : NULL;
        free(y);
    }
    free(coefficients);
    return result;
}

/* Whether a[0] is 1, as it usually is, and can be seen to be without an evaluation. */
static bool is_plainly_normalised(const kiln_array *a)
{
    const kiln_node *node = kiln_handle_peek("iir", a);
    const void *elements = kiln_host_elements(node);
    return elements && node->shape.rank == 1 && !kiln_is_complex(a) &&
           kiln_real_at(elements, node->dtype, 0) == 1;
}

static kiln_array *filter(const kiln_array *b, const kiln_array *a, const kiln_array *x, kiln_shape batch)
{
    if (!is_plainly_normalised(a)) {
        kiln_array *first = kiln_range_along(a, -1, 0, 1);
        int64_t zeros = 0;
        if (kiln_item_i64(kiln_count(kiln_equal(first, 0), KILN_ALL), &zeros) != KILN_OK)
            return NULL;
        if (zeros > 0)
            return KILN_REFUSE(KILN_ERROR_ARGUMENT,
                               "iir: a[0] is zero, and every coefficient is divided by it");
        b = kiln_div(b, first);
        a = kiln_div(a, first);
    }
    kiln_array *driven = kiln_fir(b, x);
    if (kiln_length(a, -1) == 1)
        return driven;
    return feed_back(driven, kiln_broadcast_to(a, kiln_shape_in_batch(a, batch, 1)));
}

kiln_array *kiln_iir(const kiln_array *b, const kiln_array *a, const kiln_array *x)
{
    if (!kiln_both_usable("iir", b, a) || !kiln_both_usable("iir", a, x))
        return NULL;
    const kiln_array *const operands[] = {b, a, x};
    kiln_shape batch = KILN_SCALAR;
    kiln_dtype dtype = KILN_BOOL;
    for (int i = 0; i < 3; i++) {
        kiln_shape shape = kiln_shape_of(operands[i]), leading = kiln_shape_leading(shape, 1);
        if (shape.rank == 0 || shape.size[shape.rank - 1] == 0)
            return KILN_REFUSE(KILN_ERROR_SHAPE,
                               "iir: %c has shape %s, but needs a last axis that is not empty", "bax"[i],
                               kiln_shape_text(&shape).text);
        if (kiln_shape_broadcast("iir", &batch, &leading) != KILN_OK)
            return NULL;
        dtype = kiln_promote(dtype, kiln_dtype_of(operands[i]));
    }
    kiln_dtype working = kiln_dtype_computed(dtype);
    kiln_scope *scope = kiln_scope_open();
    kiln_array *y = filter(kiln_cast(b, working), kiln_cast(a, working), kiln_cast(x, working), batch);
    return kiln_scope_return(scope, kiln_cast(y, kiln_dtype_fractional(dtype)));
}
