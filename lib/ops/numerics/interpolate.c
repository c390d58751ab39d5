/* Interpolation: gathers of a position's neighbours, and a blend of them along each axis in turn. */
#include "ops/numerics/matrices.h"
#include "ops/numerics/pieces.h"
#include "ops/numerics/window.h"

#include <math.h>

enum {
    /* So many places are searched one by one in the time that the graph takes to build and run. */
    MOST_SEARCHED_PLACES = 640,
    /* So many do not ascend by chance. */
    TRIED_PLACES = 16,
    /* Stepping over so many knots is quicker than a search. */
    NEAR_KNOTS = 8,
    /* A search starts by comparing with this many knots. More would take a loop, and then the kernel waits
     * for the gathers of one vector before it starts the next. */
    MOST_PIVOTS = 4
};

typedef struct sampler {
    const kiln_array *array;
    kiln_axes axes;
    kiln_interpolation method;
    kiln_array *below[KILN_MAX_WINDOW_RANK];    /* the neighbour at or below each position, as i64 */
    kiln_array *fraction[KILN_MAX_WINDOW_RANK]; /* of the way from there to the next */
} sampler;

/* kiln_take_along_axis, for i64 positions, which are clamped. */
static kiln_array *gathered(const kiln_array *array, const kiln_array *positions, int axis)
{
    return kiln_result(kiln_node_gather("interpolate", kiln_handle_node("interpolate", array),
                                        kiln_handle_node("interpolate", positions), axis, false));
}

/* Exact at the first end, whatever lies at the second. */
static kiln_array *between(const kiln_array *low, const kiln_array *high, const kiln_array *t)
{
    return kiln_where(kiln_equal(t, 0), low, kiln_add(kiln_mul(low, kiln_sub(1, t)), kiln_mul(high, t)));
}

/* Hermite's cubic from y[1] to y[2], with slopes of `tension` times the difference of the neighbours. */
static kiln_array *cubic(kiln_array *const *y, const kiln_array *t, double tension)
{
    kiln_array *rise = kiln_sub(y[2], y[1]);
    kiln_array *start = kiln_mul(kiln_sub(y[2], y[0]), tension),
               *end = kiln_mul(kiln_sub(y[3], y[1]), tension);
    kiln_array *third = kiln_sub(kiln_add(start, end), kiln_mul(rise, 2));
    kiln_array *second = kiln_sub(kiln_sub(rise, start), third);
    kiln_array *slope = kiln_add(kiln_mul(kiln_add(kiln_mul(third, t), second), t), start);
    return kiln_where(kiln_equal(t, 0), y[1], kiln_add(kiln_mul(slope, t), y[1]));
}

/* `array` has the sampled axes merged into its last; `offset` is the place there that earlier axes chose. */
static kiln_array *sample(const sampler *s, const kiln_array *merged, int i, const kiln_array *offset)
{
    if (i == s->axes.count)
        return gathered(merged, offset, s->axes.axis[i - 1]);
    int64_t length = kiln_length(s->array, s->axes.axis[i]);
    int count = s->method >= KILN_INTERPOLATE_CUBIC ? 4 : s->method >= KILN_INTERPOLATE_LINEAR ? 2 : 1;
    kiln_array *y[4] = {0};
    for (int tap = 0; tap < count; tap++) {
        kiln_array *at = kiln_clip(kiln_add(s->below[i], tap - (count == 4)), 0, length - 1);
        y[tap] = sample(s, merged, i + 1, i == 0 ? at : kiln_add(kiln_mul(offset, length), at));
    }
    if (count == 4)
        return cubic(y, s->fraction[i], s->method == KILN_INTERPOLATE_CUBIC ? 1 : 0.5);
    return count == 2 ? between(y[0], y[1], s->fraction[i]) : y[0];
}

/* The sampled axes as one, in the place of the last of them; the others are left with size 1. */
static kiln_array *merge_axes(const sampler *s)
{
    kiln_shape shape = kiln_shape_of(s->array);
    kiln_axes order = kiln_order_ending_with(shape.rank, &s->axes), back = order;
    kiln_array *moved = kiln_permute(s->array, order);
    shape = kiln_shape_of(moved);
    for (int axis = shape.rank - s->axes.count; moved && axis < shape.rank - 1; axis++) {
        shape.size[shape.rank - 1] *= shape.size[axis];
        shape.size[axis] = 1;
    }
    for (int i = 0; i < order.count; i++)
        back.axis[order.axis[i]] = i;
    return kiln_permute(kiln_reshape(moved, shape), back);
}

/* Splits the positions along the i-th axis, and returns which of them are on the grid. */
static kiln_array *locate(sampler *s, int i, const kiln_array *positions)
{
    kiln_array *x = kiln_cast(positions, kiln_dtype_computed(kiln_dtype_of(positions)));
    kiln_array *below = kiln_floor(x), *fraction = kiln_sub(x, below);
    if (s->method == KILN_INTERPOLATE_NEAREST)
        below = kiln_add(below, kiln_greater_equal(fraction, 0.5));
    if (s->method == KILN_INTERPOLATE_COSINE)
        fraction = kiln_square(kiln_sin(kiln_mul(fraction, M_PI / 2)));
    s->below[i] = kiln_cast(below, KILN_I64);
    s->fraction[i] = kiln_cast(fraction, kiln_dtype_part(kiln_dtype_of(s->array)));
    return kiln_logical_and(kiln_greater_equal(x, 0),
                            kiln_less_equal(x, kiln_length(s->array, s->axes.axis[i]) - 1));
}

static kiln_status check_positions(const kiln_node *node, const kiln_array *array, const kiln_axes *axes,
                                   const kiln_array *const *positions)
{
    static const char operation[] = "interpolate";
    if (!positions || axes->count < 1 || axes->count > KILN_MAX_WINDOW_RANK)
        return kiln_fail(KILN_ERROR_ARGUMENT, "%s: takes positions along 1 to 3 axes; found %d", operation,
                         positions ? axes->count : 0);
    kiln_shape result = node->shape;
    for (int i = 0; i < axes->count; i++) {
        if (node->shape.size[axes->axis[i]] == 0)
            return kiln_fail(KILN_ERROR_SHAPE, "%s: axis %d is empty", operation, axes->axis[i]);
        result.size[axes->axis[i]] = 1;
    }
    for (int i = 0; i < axes->count; i++) {
        if (!kiln_both_usable(operation, array, positions[i]) ||
            kiln_dtype_require(operation, kiln_dtype_of(positions[i]), KILN_CLASS_REAL) != KILN_OK)
            return kiln_failure_code();
        kiln_shape shape = kiln_shape_of(positions[i]);
        if (shape.rank != result.rank)
            return kiln_fail(KILN_ERROR_SHAPE,
                             "%s: positions of shape %s need the rank of the array, of shape %s", operation,
                             kiln_shape_text(&shape).text, kiln_shape_text(&node->shape).text);
        if (kiln_shape_broadcast(operation, &result, &shape) != KILN_OK)
            return kiln_failure_code();
    }
    return KILN_OK;
}

kiln_array *kiln_interpolate(const kiln_array *array, kiln_axes axes, const kiln_array *const *positions,
                             kiln_interpolation method, double outside)
{
    const kiln_node *node = kiln_handle_peek("interpolate", array);
    if (!node || !kiln_is_choice("interpolate", "kiln_interpolation", method, KILN_INTERPOLATE_CATMULL_ROM) ||
        kiln_axes_spell_out("interpolate", node->shape.rank, &axes) != KILN_OK ||
        check_positions(node, array, &axes, positions) != KILN_OK)
        return NULL;
    kiln_scope *scope = kiln_scope_open();
    sampler s = {.array = kiln_cast(array, kiln_dtype_computed(node->dtype)), .axes = axes, .method = method};
    kiln_array *inside = NULL;
    /* In the order of memory, the axes merge without a copy. */
    for (int axis = 0, sorted = 0; axis < node->shape.rank; axis++)
        for (int i = 0; i < axes.count; i++)
            if (axes.axis[i] == axis) {
                s.axes.axis[sorted] = axis;
                kiln_array *on_grid = locate(&s, sorted, positions[i]);
                inside = sorted++ ? kiln_logical_and(inside, on_grid) : on_grid;
            }
    kiln_array *result = inside ? kiln_where(inside, sample(&s, merge_axes(&s), 0, NULL), outside) : NULL;
    return kiln_scope_return(scope, kiln_cast(result, kiln_dtype_fractional(node->dtype)));
}

/* The same steps as the graph of `polyline`, and so the same bits. Each place is first sought just
 * after the one before it. */
#define DEFINE_WALK(name, type)                                                                              \
    static void name(type *result, const type *x, int64_t count, const type *knots, const type *values,      \
                     int64_t segments)                                                                       \
    {                                                                                                        \
        for (int64_t i = 0, s = 0; i < count; i++) {                                                         \
            if ((knots[s] <= x[i]) & (x[i] < knots[kiln_lesser(s + NEAR_KNOTS, segments)])) {                \
                while (knots[s + 1] <= x[i])                                                                 \
                    s++;                                                                                     \
            } else {                                                                                         \
                s = 0;                                                                                       \
                for (int64_t span = segments, half; (half = span / 2) > 0; span -= half)                     \
                    s += knots[s + half] <= x[i] ? half : 0;                                                 \
            }                                                                                                \
            type t = x[i] <= knots[s] ? 0 : (x[i] - knots[s]) / (knots[s + 1] - knots[s]);                   \
            result[i] = x[i] >= knots[s + 1] ? values[s + 1]                                                 \
                        : t == 0             ? values[s]                                                     \
                                             : values[s] * (1 - t) + values[s + 1] * t;                                  \
        }                                                                                                    \
    }
DEFINE_WALK(walk_f32, float)
DEFINE_WALK(walk_f64, double)

/* On the host a loop beats the graph if the places are few, or if they ascend, as the first ones suggest. */
static bool suits_walk(const kiln_array *x, const kiln_array *values)
{
    const kiln_node *node = kiln_handle_peek("interp", x);
    const void *places = kiln_host_elements(node);
    if (!places || node->count == 0 || kiln_dtype_of(values) != node->dtype)
        return false;
    for (int64_t i = 0, step = node->storage.stride[0];
         node->count > MOST_SEARCHED_PLACES && i < TRIED_PLACES; i++)
        if (kiln_real_at(places, node->dtype, i * step) > kiln_real_at(places, node->dtype, (i + 1) * step))
            return false;
    return true;
}

static kiln_array *by_walking(const kiln_array *x, const kiln_array *knots, const kiln_array *values)
{
    kiln_array *result = kiln_blank_beside(x, kiln_dtype_of(x), kiln_shape_of(x));
    const kiln_array *arrays[] = {result, x, knots, values};
    void *at[4];
    for (int i = 0; i < 4; i++)
        if (!(at[i] = kiln_host_elements(kiln_handle_peek("interp", kiln_contiguous(arrays[i])))))
            return NULL;
    if (kiln_dtype_of(x) == KILN_F32)
        walk_f32(at[0], at[1], kiln_size(x), at[2], at[3], kiln_size(knots) - 1);
    else
        walk_f64(at[0], at[1], kiln_size(x), at[2], at[3], kiln_size(knots) - 1);
    return result;
}

/* The last segment that starts at or below each element, or else the first. The very last may get a
 * higher number. */
static kiln_array *segments_of(const kiln_array *x, const kiln_array *starts, int64_t segments)
{
    int64_t span = 1;
    while (span * MOST_PIVOTS < segments)
        span *= 2;
    kiln_array *pivots = kiln_slice(starts, KILN_INDEX(KILN_STEP(span, KILN_OPEN, span)));
    kiln_array *found =
        kiln_mul(kiln_count(kiln_less_equal(kiln_expand_dims(pivots, 1), x), KILN_AXIS(0)), span);
    while (span /= 2) {
        kiln_array *probe = kiln_add(found, span);
        found = kiln_where(kiln_less_equal(gathered(starts, probe, 0), x), probe, found);
    }
    return found;
}

/* `x` has one axis. */
static kiln_array *polyline(const kiln_array *x, const kiln_array *knots, const kiln_array *values,
                            int64_t count)
{
    if (!x || kiln_eval(knots, values) != KILN_OK)
        return NULL;
    if (count == 1)
        return kiln_where(kiln_isnan(x), x, values);
    if (suits_walk(x, values))
        return by_walking(x, knots, values);
    kiln_array *starts = kiln_range_along(knots, 0, 0, count - 1),
               *segment = segments_of(x, starts, count - 1);
    kiln_array *start = gathered(starts, segment, 0),
               *end = gathered(kiln_range_along(knots, 0, 1, count), segment, 0);
    kiln_array *last = gathered(kiln_range_along(values, 0, 1, count), segment, 0);
    kiln_array *t =
        kiln_where(kiln_less_equal(x, start), 0, kiln_div(kiln_sub(x, start), kiln_sub(end, start)));
    return kiln_where(kiln_greater_equal(x, end), last,
                      between(gathered(kiln_range_along(values, 0, 0, count - 1), segment, 0), last, t));
}

kiln_array *kiln_interp(const kiln_array *x, const kiln_array *knots, const kiln_array *values)
{
    if (!kiln_both_usable("interp", x, knots) || !kiln_both_usable("interp", knots, values))
        return NULL;
    kiln_shape along = kiln_shape_of(knots), heights = kiln_shape_of(values);
    if (along.rank != 1 || along.size[0] == 0 || !kiln_shape_equal(&along, &heights))
        return KILN_REFUSE(KILN_ERROR_SHAPE,
                           "interp: knots %s and values %s must be one axis of one length, 1 or more",
                           kiln_shape_text(&along).text, kiln_shape_text(&heights).text);
    kiln_dtype place = kiln_promote(kiln_dtype_of(x), kiln_dtype_of(knots));
    if (kiln_dtype_require("interp", place, KILN_CLASS_REAL) != KILN_OK)
        return NULL;
    kiln_dtype dtype = kiln_dtype_fractional(kiln_promote(place, kiln_dtype_of(values)));
    kiln_dtype working = kiln_dtype_working(dtype), real = kiln_dtype_part(working);
    kiln_scope *scope = kiln_scope_open();
    kiln_array *result = polyline(kiln_flatten(kiln_cast(x, real)), kiln_cast(knots, real),
                                  kiln_cast(values, working), along.size[0]);
    return kiln_scope_return(scope, kiln_cast(kiln_reshape(result, kiln_shape_of(x)), dtype));
}
