/* Scans and reductions by key, against a plain loop. */
#include "common.h"

typedef struct scan_case {
    kiln_dtype dtype;
    kiln_shape shape;
    int axis;
    kiln_combiner combiner;
    kiln_scan_kind kind;
    int run; /* 0, or the usual length of a run of keys */
} scan_case;

static kiln_dtype result_type(const scan_case *c)
{
    if (c->combiner > KILN_PRODUCT || is_float_type(c->dtype) || is_complex_type(c->dtype))
        return c->dtype;
    return c->dtype >= KILN_U8 ? KILN_U64 : KILN_I64;
}

static test_number starting_value(const scan_case *c)
{
    if (c->combiner <= KILN_PRODUCT)
        return c->combiner == KILN_PRODUCT;
    if (c->dtype == KILN_BOOL)
        return c->combiner == KILN_MIN;
    return number_cast(c->combiner == KILN_MIN ? INFINITY : -INFINITY, c->dtype);
}

static test_number *values_for(const scan_case *c, size_t count)
{
    bool natural = c->dtype == KILN_BOOL || (is_integer_type(c->dtype) && !is_signed_type(c->dtype));
    if (c->combiner > KILN_PRODUCT)
        return numbers_between(c->dtype, count, natural ? 0 : -100, c->dtype == KILN_BOOL ? 2 : 100);
    test_number *values = whole_numbers(count, natural ? 0 : -3, c->dtype == KILN_BOOL ? 2 : 4);
    for (size_t i = 0; i < count; i++) {
        if (c->combiner == KILN_PRODUCT)
            values[i] = creall(values[i]) < 0 ? -1 : 1 + (i < 8 && c->dtype != KILN_BOOL);
        if (is_complex_type(c->dtype) && harness_random() % 2)
            values[i] *= I;
    }
    return values;
}

static void check_scan(scan_case c)
{
    size_t count = element_count(c.shape), stride = stride_of(c.shape, c.axis),
           length = (size_t)c.shape.size[c.axis];
    test_number *values = values_for(&c, count), *keys = new_numbers(count);
    test_number *through = new_numbers(count), *before = new_numbers(count);
    for (size_t i = 0; i < count; i++) {
        bool first = i / stride % length == 0,
             head = first || (c.run && harness_random() % (unsigned)c.run == 0);
        keys[i] = first ? 0 : keys[i - stride] + head;
        before[i] = head ? starting_value(&c) : through[i - stride];
        through[i] = head ? values[i] : combined(c.combiner, before[i], values[i]);
    }
    kiln_array *x = array_of(c.dtype, c.shape, values);
    kiln_array *result =
        c.run ? kiln_scan_by_key(array_of(KILN_I32, c.shape, keys), x, c.axis, c.combiner, c.kind)
              : kiln_scan(x, c.axis, c.combiner, c.kind);
    WANT(harness_format("%s scan %d, kind %d, of %zu along %zu, runs of %d", kiln_dtype_name(c.dtype),
                        c.combiner, c.kind, count, length, c.run),
         result, result_type(&c), c.shape, c.kind == KILN_INCLUSIVE ? through : before, .any_zero = true);
}

static void every_type_and_combiner(void)
{
    size_t index = 0;
    for (kiln_dtype dtype = 0; dtype < (int)DTYPE_COUNT; dtype++)
        for (kiln_combiner combiner = 0; combiner <= (is_complex_type(dtype) ? KILN_PRODUCT : KILN_MAX);
             combiner++) {
            if (!is_chosen(index++ + 7, 52))
                continue;
            for (int variant = 0; variant < (on_cpu_plugin() ? 4 : 2); variant++)
                check_scan((scan_case){dtype, KILN_SHAPE(5, 37), variant < 2, combiner,
                                       (kiln_scan_kind)(variant % 2), 0});
        }
}

static void long_rows(void)
{
    const int64_t lengths[] = {1, 3839, 3840, 3841, by_device(140001, 140001, 8000)};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        for (kiln_scan_kind kind = 0; kind <= KILN_EXCLUSIVE; kind++)
            check_scan((scan_case){KILN_F64, KILN_SHAPE(lengths[i]), 0, KILN_SUM, kind, 0});
}

static void rows_and_columns(void)
{
    const int64_t many = by_device(30011, 9001, 1100);
    const kiln_shape shapes[] = {KILN_SHAPE(many, 3, 1), KILN_SHAPE(3, many, 1), KILN_SHAPE(2, many, 5),
                                 KILN_SHAPE(2, 3, many / 8), KILN_SHAPE(many / 100, 101, 1)};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        check_scan((scan_case){KILN_F32, shapes[i], 1, KILN_SUM, (kiln_scan_kind)(i % 2), 0});
}

/* A rising row, so that every lane and block matters, until a NaN takes over. */
static void running_extremes_keep_a_nan(void)
{
    const int64_t length = by_device(300001, 0, 0), columns = 37, spoilt = length - 1000;
    for (int64_t width = 1; length && width <= columns; width += columns - 1) {
        kiln_shape shape = KILN_SHAPE(length / width, width);
        test_number *values = new_numbers((size_t)length), *wanted = new_numbers((size_t)length);
        for (int64_t i = 0; i < length; i++) {
            values[i] = i == spoilt ? NAN : (float)(i - (int64_t)(harness_random() % 200));
            bool keeps = i >= width &&
                         (isnan(creall(wanted[i - width])) || creall(wanted[i - width]) > creall(values[i]));
            wanted[i] = keeps ? wanted[i - width] : values[i];
        }
        kiln_array *x = array_of(KILN_F32, shape, values);
        WANT(HERE, kiln_cummax(x, 0), KILN_F32, shape, wanted, .any_zero = true);
        WANT(HERE, kiln_negative(kiln_cummin(kiln_negative(x), 0)), KILN_F32, shape, wanted,
             .any_zero = true);
    }
}

static void segments(void)
{
    const int64_t length = by_device(300001, 70001, 8000);
    check_scan((scan_case){KILN_F32, KILN_SHAPE(length), 0, KILN_SUM, KILN_INCLUSIVE, 3});
    check_scan((scan_case){KILN_F32, KILN_SHAPE(length), 0, KILN_SUM, KILN_EXCLUSIVE, 40000});
    check_scan((scan_case){KILN_F32, KILN_SHAPE(length / 2, 2), 0, KILN_SUM, KILN_EXCLUSIVE, 5000});
    check_scan((scan_case){KILN_F32, KILN_SHAPE(7, 50, 9), 1, KILN_SUM, KILN_INCLUSIVE, 4});
    if (is_chosen(0, 4)) {
        check_scan((scan_case){KILN_I16, KILN_SHAPE(3, 500), 1, KILN_MIN, KILN_EXCLUSIVE, 20});
        check_scan((scan_case){KILN_C64, KILN_SHAPE(2, 11), 1, KILN_PRODUCT, KILN_EXCLUSIVE, 4});
    }
}

/* More than 32 * 32 tiles, which on NVIDIA's GPUs takes three levels of looking back. */
static void very_long_sums_of_ones(void)
{
    if (!takes_millions())
        return;
    enum { COUNT = 18000000, ROWS = 2 };
    kiln_array *ones = kiln_ones(KILN_F32, KILN_SHAPE(COUNT));
    kiln_array *exact = kiln_add(kiln_iota(KILN_I32, KILN_SHAPE(COUNT)), 1);
    /* One running sum would stop at 2^24. Beyond it, sums are even. */
    kiln_array *error = kiln_abs(kiln_sub(kiln_cast(kiln_cumsum(ones, 0), KILN_I32), exact));
    assert_int_equal(count_true(kiln_greater(error, kiln_shift_right(exact, 24))), 0);
    kiln_array *rows = kiln_cumsum(kiln_reshape(ones, KILN_SHAPE(ROWS, -1)), 1);
    assert_int_equal(
        count_true(kiln_not_equal(rows, kiln_slice(exact, KILN_INDEX(KILN_UNTIL(COUNT / ROWS))))), 0);
}

static void every_run_gives_the_same_bits(void)
{
    kiln_generator generator = kiln_generator_from(KILN_PHILOX, 1);
    if (!takes_millions())
        return;
    kiln_array *x = kiln_random_uniform(&generator, KILN_F64, KILN_SHAPE(4100000)),
               *first = kiln_cumsum(x, 0);
    for (int run = 0; run < 2; run++)
        assert_int_equal(count_true(kiln_not_equal(kiln_cumsum(x, 0), first)), 0);
    assert_int_equal(
        count_true(kiln_greater(
            kiln_abs(kiln_sub(kiln_diff(first, 1, 0), kiln_slice(x, KILN_INDEX(KILN_FROM(1))))), 1e-7)),
        0);
}

/* The harness compares these bits between thread counts. */
static void rounded_sums_are_close(void)
{
    size_t count = (size_t)by_device(400000, 50000, 100);
    test_number *values = numbers_between(KILN_F32, count, 0, 1), *sums = new_numbers(count);
    for (size_t i = 0; i < count; i++)
        sums[i] = values[i] + (i ? sums[i - 1] : 0);
    kiln_shape shape = KILN_SHAPE((int64_t)count);
    WANT(HERE, kiln_cumsum(array_of(KILN_F32, shape, values), 0), KILN_F32, shape, sums, .ulps = 64);
}

static void special_values_and_views(void)
{
    kiln_array *x = ARRAY(KILN_F32, KILN_SHAPE(5), -0.0, -0.0, 2, NAN, 1);
    WANT_VALUES(kiln_cumsum(x, -1), KILN_F32, KILN_SHAPE(5), -0.0, -0.0, 2, NAN, NAN);
    WANT_VALUES(kiln_scan(x, 0, KILN_SUM, KILN_EXCLUSIVE), KILN_F32, KILN_SHAPE(5), 0, -0.0, -0.0, 2, NAN);
    WANT_VALUES(kiln_cumsum(kiln_slice(x, KILN_INDEX(KILN_RANGE(1, 3))), 0), KILN_F32, KILN_SHAPE(2), -0.0,
                2);
    WANT_VALUES(kiln_cumsum(kiln_flip(x, KILN_ALL), 0), KILN_F32, KILN_SHAPE(5), 1, NAN, NAN, NAN, NAN);
    WANT_VALUES(x, KILN_F32, KILN_SHAPE(5), -0.0, -0.0, 2, NAN, 1);
    WANT(HERE, kiln_cumsum(kiln_zeros(KILN_I8, KILN_SHAPE(0, 3)), 0), KILN_I64, KILN_SHAPE(0, 3),
         new_numbers(1));
    if (!is_chosen(1, 4))
        return;
    WANT_VALUES(kiln_cummax(x, 0), KILN_F32, KILN_SHAPE(5), -0.0, -0.0, 2, NAN, NAN);
    WANT_VALUES(kiln_cummin(x, 0), KILN_F32, KILN_SHAPE(5), -0.0, -0.0, -0.0, NAN, NAN);
    WANT_VALUES(kiln_cumprod(ARRAY(KILN_I8, KILN_SHAPE(3), 100, -100, 3), 0), KILN_I64, KILN_SHAPE(3), 100,
                -10000, -30000);
}

/* A large lazy operand is computed into the result, and stored itself only when it is needed again. */
static void lazy_values_are_scanned_in_place(void)
{
    enum { COUNT = 300000 };
    if (!takes_millions())
        return;
    kiln_array *steps = kiln_iota(KILN_I64, KILN_SHAPE(COUNT));
    assert_int_equal(kiln_eval(steps), KILN_OK);
    kiln_array *odd = kiln_add(kiln_mul(steps, 2), 1), *squares = kiln_square(kiln_add(steps, 1));
    kiln_array *first = kiln_cumsum(odd, 0);
    assert_false(kiln_is_evaluated(odd));
    kiln_array *second = kiln_cumsum(odd, 0);
    assert_true(kiln_is_evaluated(odd));
    assert_int_equal(count_true(kiln_equal(first, squares)), COUNT);
    assert_int_equal(count_true(kiln_equal(second, squares)), COUNT);
    assert_int_equal(count_true(kiln_equal(kiln_sub(odd, steps), kiln_add(steps, 1))), COUNT);
}

static void by_key(void)
{
    kiln_array *keys = ARRAY(KILN_F32, KILN_SHAPE(6), 7, 7, NAN, NAN, 1, 7), *run_keys = NULL;
    kiln_array *x = kiln_iota(KILN_F32, KILN_SHAPE(6, 2));
    WANT_VALUES(kiln_reduce_by_key(keys, x, 0, KILN_SUM, &run_keys), KILN_F32, KILN_SHAPE(4, 2), 2, 4, 10, 12,
                8, 9, 10, 11);
    WANT_VALUES(run_keys, KILN_F32, KILN_SHAPE(4), 7, NAN, 1, 7);
    WANT_VALUES(kiln_scan_by_key(keys, kiln_transpose(x), -1, KILN_SUM, KILN_INCLUSIVE), KILN_F32,
                KILN_SHAPE(2, 6), 0, 2, 4, 10, 8, 10, 1, 4, 5, 12, 9, 11);
    kiln_array *none = kiln_zeros(KILN_F32, KILN_SHAPE(0));
    WANT(HERE, kiln_reduce_by_key(none, none, 0, KILN_MAX, NULL), KILN_F32, KILN_SHAPE(0), new_numbers(1));
}

static void groups(void)
{
    kiln_array *keys = ARRAY(KILN_I8, KILN_SHAPE(5), 4, -3, 4, 0, -3), *distinct = NULL;
    kiln_array *x = ARRAY(KILN_F32, KILN_SHAPE(5), 1, 2, -1, 5, 3);
    WANT_VALUES(kiln_group_by(keys, x, 0, KILN_SUM, &distinct), KILN_F32, KILN_SHAPE(3), 5, 5, 0);
    WANT_VALUES(distinct, KILN_I8, KILN_SHAPE(3), -3, 0, 4);
    WANT_ERROR(kiln_group_by(kiln_expand_dims(keys, 0), kiln_expand_dims(x, 0), 1, KILN_SUM, &distinct),
               KILN_ERROR_SHAPE, "one axis");
    assert_null(distinct);
    if (!is_chosen(1, 4))
        return;
    kiln_array *far = kiln_mul(kiln_cast(keys, KILN_I64), INT64_C(1) << 40);
    WANT_VALUES(kiln_group_by(far, x, 0, KILN_MAX, &distinct), KILN_F32, KILN_SHAPE(3), 3, 5, 1);
    WANT_VALUES(distinct, KILN_I64, KILN_SHAPE(3), -3 * 0x1p40, 0, 0x1p42);
    WANT_VALUES(kiln_group_by(keys, kiln_iota(KILN_I32, KILN_SHAPE(5, 2)), 0, KILN_SUM, NULL), KILN_I64,
                KILN_SHAPE(3, 2), 10, 12, 6, 7, 4, 6);
    WANT_VALUES(kiln_group_by(ARRAY(KILN_U32, KILN_SHAPE(3), 1, 0, 1),
                              ARRAY(KILN_I8, KILN_SHAPE(1, 3), 127, 127, -5), 1, KILN_MIN, NULL),
                KILN_I8, KILN_SHAPE(1, 2), 127, -5);
    /* One by one, an f32 would take none of the ones. */
    kiln_array *terms = kiln_cast(kiln_where(kiln_iota(KILN_I32, KILN_SHAPE(4097)), 1, 1 << 24), KILN_F32);
    if (kiln_device_describe(kiln_get_device())->has_f64)
        WANT_VALUES(kiln_group_by(kiln_zeros(KILN_I32, KILN_SHAPE(4097)), terms, 0, KILN_SUM, NULL), KILN_F32,
                    KILN_SHAPE(1), 0x1p24 + 4096);
}

static void differences(void)
{
    kiln_array *x = ARRAY(KILN_U8, KILN_SHAPE(2, 4), 1, 4, 9, 16, 5, 3, 3, 0);
    WANT_VALUES(kiln_diff(x, 1, 1), KILN_U8, KILN_SHAPE(2, 3), 3, 5, 7, 254, 0, 253);
    WANT_VALUES(kiln_diff(x, 2, -1), KILN_U8, KILN_SHAPE(2, 2), 2, 2, 2, 253);
    WANT_VALUES(kiln_diff(kiln_greater(x, 3), 1, 0), KILN_BOOL, KILN_SHAPE(1, 4), 1, 1, 1, 1);
    WANT(HERE, kiln_diff(x, 1000000000, 0), KILN_U8, KILN_SHAPE(0, 4), new_numbers(1));
    /* The 20th difference of 2^i is 2^i. */
    kiln_array *powers = kiln_shift_left(1, kiln_iota(KILN_I32, KILN_SHAPE(23)));
    WANT_VALUES(kiln_diff(powers, 20, 0), KILN_I32, KILN_SHAPE(3), 1, 2, 4);
}

static void bad_arguments(void)
{
    kiln_array *x = kiln_zeros(KILN_F32, KILN_SHAPE(2, 3)), *keys = x;
    WANT_ERROR(kiln_cumsum(x, 2), KILN_ERROR_SHAPE, "cumsum");
    WANT_ERROR(kiln_cummax(kiln_cast(x, KILN_C64), 0), KILN_ERROR_TYPE, "c64");
    WANT_ERROR(kiln_scan(x, 0, (kiln_combiner)9, KILN_INCLUSIVE), KILN_ERROR_ARGUMENT,
               "9 is not a kiln_combiner");
    WANT_ERROR(kiln_scan_by_key(kiln_zeros(KILN_I32, KILN_SHAPE(3)), x, 0, KILN_SUM, KILN_INCLUSIVE),
               KILN_ERROR_SHAPE, "(3");
    WANT_ERROR(kiln_scan_by_key(NULL, x, 0, KILN_SUM, KILN_INCLUSIVE), KILN_ERROR_ARGUMENT, "NULL");
    WANT_ERROR(kiln_reduce_by_key(x, x, 0, KILN_SUM, &keys), KILN_ERROR_SHAPE, "one axis");
    assert_null(keys);
    WANT_ERROR(kiln_diff(x, -1, 0), KILN_ERROR_ARGUMENT, "-1");
}

TEST_PROGRAM(TEST(every_type_and_combiner), TEST(long_rows), TEST(rows_and_columns),
             TEST(running_extremes_keep_a_nan), TEST(segments), TEST(very_long_sums_of_ones),
             TEST(every_run_gives_the_same_bits), TEST(rounded_sums_are_close),
             TEST(special_values_and_views), TEST(lazy_values_are_scanned_in_place), TEST(by_key),
             TEST(groups), TEST(differences), TEST(bad_arguments))
