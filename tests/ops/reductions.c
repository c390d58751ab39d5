/* Every reduction at every type against a plain loop, over awkward shapes and sets of axes. */
#include "../harness/harness.h"

#include <complex.h>
#include <math.h>

typedef enum fold { SUM, PRODUCT, MEAN, VARIANCE, DEVIATION, MAX, MIN, ARGMAX, ARGMIN, ANY, ALL, COUNT } fold;

typedef struct reduction {
    const char *name;
    fold fold;
    bool skips_nan;
    kiln_array *(*call)(const kiln_array *array, kiln_axes axes);
    kiln_array *(*spread)(const kiln_array *array, kiln_axes axes, double ddof);
} reduction;

/* clang-format off */
#define BOTH(id, kind, member) {#id, kind, false, .member = kiln_##id}, {"nan" #id, kind, true, .member = kiln_nan##id}
#define PLAIN(id, kind) {#id, kind, false, .call = kiln_##id}
/* clang-format on */
static const reduction reductions[] = {BOTH(sum, SUM, call),
                                       BOTH(prod, PRODUCT, call),
                                       BOTH(mean, MEAN, call),
                                       BOTH(var, VARIANCE, spread),
                                       BOTH(std, DEVIATION, spread),
                                       BOTH(max, MAX, call),
                                       BOTH(min, MIN, call),
                                       BOTH(argmax, ARGMAX, call),
                                       BOTH(argmin, ARGMIN, call),
                                       PLAIN(any, ANY),
                                       PLAIN(all, ALL),
                                       PLAIN(count, COUNT)};

static bool has_nan(test_number z)
{
    return isnan(creall(z)) || isnan(cimagl(z));
}

static test_number not_a_number(kiln_dtype dtype)
{
    return __builtin_complex((double)NAN, is_complex_type(dtype) ? (double)NAN : 0.0);
}

static kiln_dtype result_type(fold kind, kiln_dtype dtype)
{
    bool exact = dtype < KILN_F16;
    if (kind == SUM || kind == PRODUCT)
        return !exact ? dtype : dtype >= KILN_U8 ? KILN_U64 : KILN_I64;
    if (kind <= DEVIATION)
        return exact ? KILN_F64 : kind == MEAN ? dtype : part_type(dtype);
    if (kind == ANY || kind == ALL)
        return KILN_BOOL;
    return kind <= MIN ? dtype : KILN_I64;
}

static test_number select_reference(const reduction *r, kiln_dtype dtype, const test_number *items,
                                    size_t count)
{
    long double sign = r->fold == MAX || r->fold == ARGMAX ? 1 : -1;
    size_t best = count;
    for (size_t i = 0; i < count && !(best < count && has_nan(items[best])); i++) {
        if (r->skips_nan && has_nan(items[i]))
            continue;
        test_number a = items[i], b = items[best < count ? best : i];
        if (best == count || has_nan(a) ||
            (creall(a) == creall(b) ? sign * cimagl(a) > sign * cimagl(b)
                                    : sign * creall(a) > sign * creall(b)))
            best = i;
    }
    if (r->fold >= ARGMAX)
        return best < count ? (long double)best : -1;
    return best == count || has_nan(items[best]) ? not_a_number(dtype) : items[best];
}

static test_number reference(const reduction *r, kiln_dtype dtype, const test_number *items, size_t count,
                             double ddof)
{
    if (r->fold >= MAX && r->fold <= ARGMIN)
        return select_reference(r, dtype, items, count);
    test_number sum = 0, product = 1;
    unsigned __int128 whole_product = 1;
    long double used = 0, nonzero = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        if (r->skips_nan && has_nan(items[i]))
            continue;
        sum += items[i];
        product *= items[i];
        whole_product *= dtype < KILN_F16 ? (unsigned __int128)(__int128)creall(items[i]) : 1;
        nonzero += items[i] != 0;
        used++;
    }
    for (size_t i = 0; i < count; i++)
        squares += r->skips_nan && has_nan(items[i]) ? 0 : powl(cabsl(items[i] - sum / used), 2);
    long double variance = r->skips_nan && used <= ddof ? NAN : squares / fmaxl(used - ddof, 0);
    const test_number results[] = {
        [SUM] = sum,
        [PRODUCT] = dtype < KILN_F16 ? number_wrap(whole_product, result_type(PRODUCT, dtype)) : product,
        [MEAN] = sum / used,
        [VARIANCE] = variance,
        [DEVIATION] = sqrtl(variance),
        [ANY] = nonzero > 0,
        [ALL] = nonzero == used,
        [COUNT] = nonzero};
    return results[r->fold];
}

typedef struct problem {
    kiln_dtype dtype;
    kiln_shape shape, result;
    kiln_axes axes;
    size_t length; /* elements in each group */
    kiln_array *array;
    test_number *groups; /* the elements, those of each result together */
} problem;

/* Small values with many ties. Products of floats stay near 1. Every third group has NaNs, and one has only
 * them. */
static test_number element(kiln_dtype dtype, size_t group, size_t length)
{
    uint64_t bits = harness_random();
    if (dtype < KILN_F16)
        return group % 4 == 1 ? 1
                              : number_cast((long double)(bits % 16) - (is_signed_type(dtype) ? 8 : 0) +
                                                (group % 4 == 2 ? 9 : 0),
                                            dtype);
    if (group == 4 || (group % 3 == 1 && bits % 5 == 0))
        return not_a_number(dtype);
    long double step = length > 100 ? 0x1p-10 : 0x1p-5;
    return number_cast((bits >> 8 & 1 ? -1 : 1) * (1 + step * ((long double)((bits >> 16) % 9) - 4) +
                                                   step * I * ((long double)((bits >> 32) % 9) - 4)),
                       dtype);
}

static problem make_problem(kiln_dtype dtype, kiln_shape shape, unsigned set, bool keep)
{
    problem p = {dtype, shape, .axes.keep = keep, .length = 1};
    for (int axis = 0; axis < shape.rank; axis++) {
        if (set >> axis & 1) {
            p.axes.axis[p.axes.count++] = axis % 2 ? axis - shape.rank : axis;
            p.length *= (size_t)shape.size[axis];
        }
        if (keep || !(set >> axis & 1))
            p.result.size[p.result.rank++] = set >> axis & 1 ? 1 : shape.size[axis];
    }
    size_t count = element_count(shape);
    test_number *values = harness_allocate(count, sizeof *values);
    p.groups = harness_allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        size_t place[2] = {0, 0}, weight[2] = {1, 1}, rest = i;
        for (int axis = shape.rank - 1; axis >= 0 && shape.size[axis] > 0;
             rest /= (size_t)shape.size[axis--]) {
            place[set >> axis & 1] += rest % (size_t)shape.size[axis] * weight[set >> axis & 1];
            weight[set >> axis & 1] *= (size_t)shape.size[axis];
        }
        values[i] = p.groups[place[0] * p.length + place[1]] = element(dtype, place[0], p.length);
    }
    p.array = array_of(dtype, shape, values);
    return p;
}

static void check_reduction(const reduction *r, const problem *p)
{
    size_t count = element_count(p->result);
    double ddof = p->axes.keep;
    kiln_dtype type = result_type(r->fold, p->dtype);
    test_number *values = harness_allocate(count, sizeof *values);
    for (size_t group = 0; group < count; group++)
        values[group] = reference(r, p->dtype, p->groups + group * p->length, p->length, ddof);
    /* The sums themselves are exact. Otherwise rounding errors add up like a random walk. */
    double walk = type == KILN_F16 ? 1 : 4 + 4 * sqrt((double)p->length), ulps = r->fold == MEAN ? 1 : walk;
    WANT(harness_format("%s of %s, %zu groups of %zu", r->name, kiln_dtype_name(p->dtype), count, p->length),
         r->call ? r->call(p->array, p->axes) : r->spread(p->array, p->axes, ddof), type, p->result, values,
         .ulps = r->fold == SUM || r->fold > DEVIATION ? 0 : ulps, .any_zero = true);
}

/* Reductions of one shape share a kernel, and pocl takes minutes over one with dozens of barriers. */
enum { PER_KERNEL = 3 };

static void every_reduction_of_every_type(void)
{
    int64_t rows = 5;
    for (kiln_dtype dtype = 0; dtype < (kiln_dtype)DTYPE_COUNT; dtype++) {
        problem p = {0};
        for (size_t i = 0, checked = 0; i < COUNT_OF(reductions); i++) {
            if (dtype != KILN_F32 && !harness_sampled(i + dtype, 13))
                continue;
            if (checked++ % PER_KERNEL == 0) {
                p = make_problem(dtype, KILN_SHAPE(rows, 37), 2, i % 2);
                rows++;
            }
            check_reduction(&reductions[i], &p);
        }
    }
}

static void check_layout(kiln_shape shape, unsigned set, size_t number)
{
    static const kiln_dtype types[] = {KILN_F32, KILN_I32, KILN_F64, KILN_U8, KILN_C64};
    problem p = make_problem(types[number % COUNT_OF(types)], shape, set, number % 2);
    for (size_t i = 0; i < COUNT_OF(reductions); i++) {
        const reduction *r = &reductions[i];
        if (r->fold == PRODUCT && p.length > 5000)
            continue;
        if ((r->fold == SUM && !r->skips_nan) || harness_sampled(i + 4 * number, 19))
            check_reduction(r, &p);
        if (harness_full() && i % PER_KERNEL == 0)
            want_flush();
    }
}

static void every_set_of_axes(void)
{
    for (unsigned set = 0; set < 8; set++)
        check_layout(KILN_SHAPE(5, 6, 19), set, set);
    check_layout(KILN_SHAPE(2, 3, 1, 2, 2, 3, 2, 3), 0x5a, 0);
    check_layout(KILN_SCALAR, 0, 1);
}

static void short_and_long_axes(void)
{
    static const int64_t sizes[][2] = {{1, 100003}, {3, 20011}, {9001, 3}, {70, 1},
                                       {33, 1025},  {1031, 67}, {2, 16}};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++)
        check_layout(kiln_shape_from(2, sizes[i / 2]), 1 + i % 2, i);
}

static void reductions_of_nothing(void)
{
    for (kiln_dtype dtype = KILN_F64; dtype <= KILN_C64; dtype++) {
        problem empty_groups = make_problem(dtype, KILN_SHAPE(2, 0), 2, false),
                no_groups = make_problem(dtype, KILN_SHAPE(0, 2), 2, true);
        for (const reduction *r = reductions; r < reductions + COUNT_OF(reductions); r++) {
            check_reduction(r, &no_groups);
            if (r->fold >= MAX && r->fold <= ARGMIN)
                WANT_ERROR(r->call(empty_groups.array, KILN_ALL), KILN_ERROR_SHAPE, "empty in shape (2, 0)");
            else
                check_reduction(r, &empty_groups);
        }
    }
}

static void extremes_at_the_ends_of_the_range(void)
{
    kiln_shape shape = KILN_SHAPE(2, 3), two = KILN_SHAPE(2);
    kiln_array *floats = ARRAY(KILN_F32, shape, NAN, -INFINITY, -INFINITY, INFINITY, NAN, INFINITY);
    WANT_VALUES(kiln_nanargmax(floats, KILN_AXIS(1)), KILN_I64, two, 1, 0);
    WANT_VALUES(kiln_nanargmin(floats, KILN_AXIS(1)), KILN_I64, two, 1, 0);
    WANT_VALUES(kiln_nanmax(floats, KILN_AXIS(1)), KILN_F32, two, -INFINITY, INFINITY);
    kiln_array *wide =
        ARRAY(KILN_I64, shape, INT64_MIN, INT64_MIN, INT64_MIN, INT64_MAX - 1, INT64_MAX, INT64_MAX);
    WANT_VALUES(kiln_argmax(wide, KILN_AXIS(1)), KILN_I64, two, 0, 1);
    WANT_VALUES(kiln_max(wide, KILN_AXIS(1)), KILN_I64, two, INT64_MIN, INT64_MAX);
    WANT_VALUES(kiln_sum(wide, KILN_AXIS(1)), KILN_I64, two, INT64_MIN, INT64_MAX - 3);
}

/* The NaNs next to the infinities and furthest from them, of both signs, as bits. */
static void every_nan_is_skipped(void)
{
    const uint32_t singles[] = {0x7f800001, 0x7fffffff, 0xff800001, 0xffffffff};
    const uint64_t doubles[] = {0x7ff0000000000001, INT64_MAX, 0xfff0000000000001, UINT64_MAX};
    const kiln_shape four = KILN_SHAPE(4);
    for (kiln_dtype dtype = KILN_F32; dtype <= KILN_F64; dtype++) {
        kiln_array *nans =
            kiln_from_host(dtype == KILN_F32 ? (const void *)singles : doubles, dtype, KILN_SHAPE(1, 4));
        kiln_array *ends =
            ARRAY(dtype, KILN_SHAPE(4, 2), -INFINITY, -INFINITY, INFINITY, INFINITY, -0.0, 0.0, NAN, NAN);
        kiln_array *x = kiln_concatenate(KILN_ARRAYS(kiln_broadcast_to(nans, KILN_SHAPE(4, 4)), ends), 1);
        kiln_array *results[] = {kiln_nanargmax(x, KILN_AXIS(1)), kiln_nanargmin(x, KILN_AXIS(1)),
                                 kiln_nanmax(x, KILN_AXIS(1)), kiln_nanmin(x, KILN_AXIS(1))};
        assert_int_equal(kiln_eval(results[0], results[1], results[2], results[3]), KILN_OK);
        for (int i = 0; i < 2; i++) {
            WANT_VALUES(results[i], KILN_I64, four, 4, 4, 4, -1);
            WANT(HERE, results[2 + i], dtype, four, ((test_number[]){-INFINITY, INFINITY, 0, NAN}),
                 .any_zero = true);
        }
    }
}

static void a_small_spread_survives_a_large_mean(void)
{
    kiln_array *x = ARRAY(KILN_F32, KILN_SHAPE(4), 1e6 + 4, 1e6 + 7, 1e6 + 13, 1e6 + 16);
    WANT_VALUES(kiln_var(x, KILN_ALL, 1), KILN_F32, KILN_SCALAR, 30);
    WANT_VALUES(kiln_var(x, KILN_ALL, 4), KILN_F32, KILN_SCALAR, INFINITY);
    WANT_VALUES(kiln_mean(kiln_full(60000, KILN_F16, KILN_SHAPE(256)), KILN_ALL), KILN_F16, KILN_SCALAR,
                60000);
}

static void a_hundred_million_ones_add_up(void)
{
    kiln_array *ones = kiln_ones(KILN_F32, KILN_SHAPE(100000000));
    WANT_VALUES(kiln_sum(ones, KILN_ALL), KILN_F32, KILN_SCALAR, 1e8);
    WANT_VALUES(kiln_sum(kiln_reshape(ones, KILN_SHAPE(-1, 2)), KILN_AXIS(0)), KILN_F32, KILN_SHAPE(2), 5e7,
                5e7);
}

static void counts_go_past_32_bits(void)
{
    if (harness_slow_device())
        skip();
    kiln_array *row = kiln_ones(KILN_U8, KILN_SHAPE(100000));
    assert_int_equal(kiln_eval(row), KILN_OK);
    WANT_VALUES(kiln_count(kiln_broadcast_to(row, KILN_SHAPE(22000, 100000)), KILN_ALL), KILN_I64,
                KILN_SCALAR, 2.2e9);
}

static void bad_axes_are_refused(void)
{
    kiln_array *x = kiln_ones(KILN_F32, KILN_SHAPE(2, 3));
    for (const reduction *r = reductions; r < reductions + COUNT_OF(reductions); r++) {
        WANT_ERROR(r->call ? r->call(x, KILN_AXIS(2)) : r->spread(x, KILN_AXIS(-3), 0), KILN_ERROR_SHAPE,
                   r->name);
        WANT_ERROR(r->call ? r->call(NULL, KILN_ALL) : r->spread(NULL, KILN_ALL, 0), KILN_ERROR_ARGUMENT,
                   r->name);
    }
    WANT_ERROR(kiln_sum(x, KILN_AXES(1, -1)), KILN_ERROR_SHAPE, "twice");
    WANT_ERROR(kiln_std(x, KILN_ALL, NAN), KILN_ERROR_ARGUMENT, "ddof");
    WANT_VALUES(kiln_sum(x, KILN_ALL), KILN_F32, KILN_SCALAR, 6);
}

/* Half of the values are 10^7 and half are one more, so no f32 holds their mean. */
static void variance_under_a_large_offset(void)
{
    kiln_array *x =
        kiln_add(kiln_cast(kiln_bitwise_and(kiln_iota(KILN_I32, KILN_SHAPE(30000)), 1), KILN_F32), 1e7);
    WANT(HERE, kiln_var(x, KILN_ALL, 0), KILN_F32, KILN_SCALAR, NUMBERS(KILN_SCALAR, 0.25), .error = 1e-3);
    WANT(HERE, kiln_nanstd(x, KILN_ALL, 0), KILN_F32, KILN_SCALAR, NUMBERS(KILN_SCALAR, 0.5), .error = 1e-3);
    /* Down columns one accumulator takes many terms, at any width of vector. */
    kiln_array *columns = kiln_broadcast_to(kiln_expand_dims(x, 1), KILN_SHAPE(30000, 16));
    WANT(HERE,
         kiln_max(kiln_abs(kiln_sub(kiln_var(kiln_contiguous(columns), KILN_AXIS(0), 0), 0.25)), KILN_ALL),
         KILN_F32, KILN_SCALAR, NUMBERS(KILN_SCALAR, 0), .error = 1e-3);
}

/* A large array is centred on its middle sixteenth. This is the worst case for that: the middle is a step of
 * 3 above the rest, so the variance is 9 times 1/16 times 15/16. */
static void variance_of_a_long_axis(void)
{
    enum { LENGTH = 1 << 20 };
    kiln_array *at = kiln_iota(KILN_F32, KILN_SHAPE(LENGTH));
    kiln_array *middle = kiln_less(kiln_abs(kiln_sub(at, (LENGTH - 1) / 2.0)), LENGTH / 32);
    kiln_array *x = kiln_add(kiln_mul(kiln_cast(middle, KILN_F32), 3), 1e7);
    WANT(HERE, kiln_var(x, KILN_ALL, 0), KILN_F32, KILN_SCALAR, NUMBERS(KILN_SCALAR, 135.0 / 256),
         .error = 1e-5);
    WANT_VALUES(kiln_var(kiln_div(x, at), KILN_ALL, 0), KILN_F32, KILN_SCALAR, NAN);
}

TEST_PROGRAM(TEST(variance_under_a_large_offset), TEST(variance_of_a_long_axis),
             TEST(every_reduction_of_every_type), TEST(every_set_of_axes), TEST(short_and_long_axes),
             TEST(reductions_of_nothing), TEST(extremes_at_the_ends_of_the_range), TEST(every_nan_is_skipped),
             TEST(a_small_spread_survives_a_large_mean), TEST(a_hundred_million_ones_add_up),
             TEST(counts_go_past_32_bits), TEST(bad_axes_are_refused))
