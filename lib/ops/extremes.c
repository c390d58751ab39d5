/* Reductions that select: the greatest and the least element, and where they are. */
#include <kiln/reduce.h>

#include "base/error.h"
#include "ops/reduction.h"

#include <math.h>

/* One end of the order. */
typedef struct direction {
    kiln_op fold, search, skipping;
    double worst;
} direction;

static const direction greatest = {KILN_OP_MAXIMUM, KILN_OP_ABOVE, KILN_OP_FMAX, -INFINITY};
static const direction least = {KILN_OP_MINIMUM, KILN_OP_BELOW, KILN_OP_FMIN, INFINITY};

typedef kiln_node *selector(kiln_reduction *r, const direction *towards, kiln_pair values);

static kiln_node *first_true(kiln_reduction *r, kiln_node *truth)
{
    return kiln_reduction_fold(r, KILN_OP_ABOVE, converted(&r->formula, truth, KILN_I32), r->keep);
}

static kiln_node *all_nan(kiln_reduction *r, kiln_pair values)
{
    return kiln_reduction_fold(r, KILN_OP_AND, pair_is_nan(&r->formula, values), r->keep);
}

/* The real parts, as the order sees them: a NaN in either part wins, or loses if it is to be skipped. */
static kiln_node *leading_key(kiln_reduction *r, const direction *towards, kiln_pair values)
{
    kiln_formula *f = &r->formula;
    if (!r->skip_nan && !values.im)
        return values.re;
    return pick(f, pair_is_nan(f, values), number(f, r->skip_nan ? towards->worst : NAN), values.re);
}

/* The complex elements that are numbers and whose real part is the best. */
static kiln_node *leaders(kiln_reduction *r, const direction *towards, kiln_pair values)
{
    kiln_formula *f = &r->formula;
    kiln_node *best = kiln_reduction_fold(r, towards->fold, leading_key(r, towards, values), true);
    return both(f, equal(f, values.re, best), equal(f, values.im, values.im));
}

static kiln_node *best_among(kiln_reduction *r, const direction *towards, kiln_node *chosen, kiln_node *x,
                             bool keep)
{
    return kiln_reduction_fold(r, towards->fold,
                               pick(&r->formula, chosen, x, number(&r->formula, towards->worst)), keep);
}

/* The position of the best real number, or -1 if all are NaN. The search is over signed integers that order
 * as the floats do, in which the zeros meet. NaNs lie beyond both infinities; turning the best infinity to
 * the end of the integers wraps those past it round to the worst end. */
static kiln_node *best_number_at(kiln_reduction *r, const direction *towards, kiln_node *values)
{
    kiln_formula *f = &r->formula;
    kiln_dtype integer = f->type == KILN_F32 ? KILN_I32 : KILN_I64;
    int64_t highest = (int64_t)kiln_dtypes[integer].highest;
    int64_t nans = highest - (int64_t)kiln_float_bits(f->type, INFINITY);
    kiln_node *bits = reinterpreted(f, values, integer);
    kiln_node *ordered =
        pick(f, less(f, bits, whole(f, integer, 0)), minus(f, whole(f, integer, -highest - 1), bits), bits);
    kiln_node *ranks = plus(f, ordered, whole(f, integer, towards == &greatest ? nans : -nans - 1));
    return pick(f, is_nan(f, kiln_reduction_fold(r, towards->skipping, values, r->keep)),
                whole(f, KILN_I64, -1), kiln_reduction_fold(r, towards->search, ranks, r->keep));
}

static kiln_node *best_value(kiln_reduction *r, const direction *towards, kiln_pair values)
{
    kiln_formula *f = &r->formula;
    if (r->skip_nan && !values.im)
        return kiln_reduction_fold(r, towards->skipping, values.re, r->keep);
    kiln_pair best =
        real_only(kiln_reduction_fold(r, towards->fold, leading_key(r, towards, values), r->keep));
    if (r->skip_nan)
        best.re = pick(f, all_nan(r, values), number(f, NAN), best.re);
    if (values.im)
        best.im = pick(f, is_nan(f, best.re), best.re,
                       best_among(r, towards, leaders(r, towards, values), values.im, r->keep));
    return kiln_pair_join(f, best);
}

static kiln_node *complex_position(kiln_reduction *r, const direction *towards, kiln_pair values)
{
    kiln_formula *f = &r->formula;
    kiln_node *leading = leaders(r, towards, values);
    kiln_node *best = both(f, leading, equal(f, values.im, best_among(r, towards, leading, values.im, true)));
    return first_true(r, r->skip_nan ? best : either(f, best, pair_is_nan(f, values)));
}

static kiln_node *best_position(kiln_reduction *r, const direction *towards, kiln_pair values)
{
    kiln_formula *f = &r->formula;
    if (!values.im)
        return r->skip_nan ? best_number_at(r, towards, values.re)
                           : kiln_reduction_fold(r, towards->search, values.re, r->keep);
    kiln_node *position = complex_position(r, towards, values);
    return r->skip_nan ? pick(f, all_nan(r, values), whole(f, KILN_I64, -1), position) : position;
}

static kiln_array *extreme(const char *operation, const kiln_array *array, const kiln_axes *axes,
                           bool skip_nan, const direction *towards, selector *select)
{
    kiln_reduction r;
    if (kiln_reduction_open(&r, operation, array, axes, skip_nan) != KILN_OK)
        return NULL;
    if (r.length == 0) {
        kiln_fail(KILN_ERROR_SHAPE,
                  "%s: an axis to reduce is empty in shape %s, so there is no element to choose", operation,
                  kiln_shape_text(&r.source->shape).text);
        return kiln_reduction_close(&r, NULL, KILN_BOOL);
    }
    if (r.source->dtype == KILN_BOOL)
        r.formula.type = KILN_U8;
    kiln_node *result = select(&r, towards, kiln_reduction_values(&r));
    return kiln_reduction_close(&r, result, select == best_position ? KILN_I64 : r.source->dtype);
}

#define EXTREME(id, skip_nan, towards, select)                                                               \
    kiln_array *kiln_##id(const kiln_array *array, kiln_axes axes)                                           \
    {                                                                                                        \
        return extreme(#id, array, &axes, skip_nan, &(towards), select);                                     \
    }

EXTREME(max, false, greatest, best_value)
EXTREME(min, false, least, best_value)
EXTREME(nanmax, true, greatest, best_value)
EXTREME(nanmin, true, least, best_value)
EXTREME(argmax, false, greatest, best_position)
EXTREME(argmin, false, least, best_position)
EXTREME(nanargmax, true, greatest, best_position)
EXTREME(nanargmin, true, least, best_position)
