/* Reading and changing by arrays and masks, and counting. Small cases were worked out with NumPy. */
#include "common.h"

#define POSITIONS(...) ARRAY(KILN_I32, KILN_SHAPE(COUNT_OF(((int[]){__VA_ARGS__}))), __VA_ARGS__)

static kiln_array *stored_iota(kiln_dtype dtype, kiln_shape shape)
{
    test_number *values = new_numbers(element_count(shape));
    for (size_t i = 0; i < element_count(shape); i++)
        values[i] = i;
    return array_of(dtype, shape, values);
}

static void taking(void)
{
    kiln_array *x = stored_iota(KILN_F32, KILN_SHAPE(3, 4));
    WANT_VALUES(kiln_take(x, POSITIONS(-1, 0), 0), KILN_F32, KILN_SHAPE(2, 4), 8, 9, 10, 11, 0, 1, 2, 3);
    WANT_VALUES(kiln_take(x, ARRAY(KILN_U8, KILN_SHAPE(2, 1), 3, 1), 1), KILN_F32, KILN_SHAPE(3, 2, 1), 3, 1,
                7, 5, 11, 9);
    WANT_VALUES(kiln_take(x, ARRAY(KILN_I64, KILN_SCALAR, 2), -1), KILN_F32, KILN_SHAPE(3), 2, 6, 10);
    WANT_VALUES(kiln_take_along_axis(x, ARRAY(KILN_I32, KILN_SHAPE(3, 1), 0, -1, 2), 1), KILN_F32,
                KILN_SHAPE(3, 1), 0, 7, 10);
    WANT(HERE, kiln_take(x, kiln_zeros(KILN_I32, KILN_SHAPE(0)), 1), KILN_F32, KILN_SHAPE(3, 0),
         new_numbers(1));
}

static void mixed_indices(void)
{
    kiln_array *x = stored_iota(KILN_I32, KILN_SHAPE(2, 3, 4)), *pair = POSITIONS(1, 0);
    kiln_array *column = ARRAY(KILN_I32, KILN_SHAPE(2, 1), 2, -3),
               *mask = ARRAY(KILN_BOOL, KILN_SHAPE(2, 3), 0, 1, 0, 0, 0, 1);
    WANT_VALUES(kiln_get(x, KILN_INDEX(KILN_WHOLE, column, pair)), KILN_I32, KILN_SHAPE(2, 2, 2), 9, 8, 1, 0,
                21, 20, 13, 12);
    WANT_VALUES(kiln_get(x, KILN_INDEX(pair, KILN_WHOLE, pair)), KILN_I32, KILN_SHAPE(2, 3), 13, 17, 21, 0, 4,
                8);
    WANT_VALUES(kiln_get(x, KILN_INDEX(1, KILN_WHOLE, pair)), KILN_I32, KILN_SHAPE(2, 3), 13, 17, 21, 12, 16,
                20);
    WANT_VALUES(kiln_get(x, KILN_INDEX(KILN_STEP(KILN_OPEN, KILN_OPEN, -1), 2, pair, KILN_NEW_AXIS)),
                KILN_I32, KILN_SHAPE(2, 2, 1), 21, 20, 9, 8);
    WANT_VALUES(kiln_get(x, KILN_INDEX(mask, KILN_FROM(2))), KILN_I32, KILN_SHAPE(2, 2), 6, 7, 22, 23);
    WANT_VALUES(kiln_get(x, KILN_INDEX(mask, pair)), KILN_I32, KILN_SHAPE(2), 5, 20);
    WANT_VALUES(kiln_get(x, KILN_INDEX(kiln_greater(x, 20))), KILN_I32, KILN_SHAPE(3), 21, 22, 23);
    WANT_VALUES(kiln_get(x, KILN_INDEX(1, 2, 3)), KILN_I32, KILN_SCALAR, 23);
    kiln_array *nothing = kiln_zeros(KILN_I32, KILN_SHAPE(0));
    WANT(HERE, kiln_get(x, KILN_INDEX(POSITIONS(9), nothing)), KILN_I32, KILN_SHAPE(0, 4), new_numbers(1));
    WANT_VALUES(kiln_nonzero(mask), KILN_I64, KILN_SHAPE(2), 1, 5);
    WANT_VALUES(kiln_argwhere(mask), KILN_I64, KILN_SHAPE(2, 2), 0, 1, 1, 2);
}

static void filter_stores_no_mask(void)
{
    size_t count = (size_t)by_device(100000, 100000, 5000), kept = 0;
    test_number *values = numbers_between(KILN_F32, count, 0, 1), *wanted = new_numbers(count);
    for (size_t i = 0; i < count; i++)
        if (creall(values[i]) > 0.5)
            wanted[kept++] = values[i];
    kiln_array *x = array_of(KILN_F32, KILN_SHAPE((int64_t)count), values);
    uint64_t before = kiln_get_counters().bytes_stored;
    kiln_array *result = kiln_filter(x, kiln_greater(x, 0.5));
    assert_in_range(kiln_get_counters().bytes_stored - before, kept * sizeof(float),
                    kept * sizeof(float) + count / 8);
    WANT(HERE, result, KILN_F32, KILN_SHAPE((int64_t)kept), wanted);
}

/* R10 */
static void source_and_target_may_overlap(void)
{
    kiln_array *u = stored_iota(KILN_F32, KILN_SHAPE(2, 2, 2));
    kiln_update(&u, KILN_INDEX(KILN_ELLIPSIS, 0), kiln_slice(u, KILN_INDEX(KILN_ELLIPSIS, 1)));
    WANT_VALUES(u, KILN_F32, KILN_SHAPE(2, 2, 2), 1, 1, 3, 3, 5, 5, 7, 7);

    kiln_array *v = stored_iota(KILN_F32, KILN_SHAPE(6));
    for (int step = 0; step < 2; step++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_update(&v, KILN_INDEX(KILN_RANGE(1, 4)), kiln_slice(v, KILN_INDEX(KILN_UNTIL(3))));
        kiln_update(&v, KILN_INDEX(POSITIONS(5, 4)), kiln_slice(v, KILN_INDEX(KILN_FROM(4))));
        kiln_scope_close(scope);
    }
    WANT_VALUES(v, KILN_F32, KILN_SHAPE(6), 0, 0, 0, 1, 4, 5);
}

static void updating_a_row_costs_that_row(void)
{
    enum { SIDE = 128, STEPS = 20 };
    kiln_array *u = stored_iota(KILN_F32, KILN_SHAPE(SIDE, SIDE));
    uint64_t before = kiln_get_counters().bytes_stored;
    for (int row = 1; row <= STEPS; row++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_array *above = kiln_add(kiln_slice(u, KILN_INDEX(row - 1)), 1);
        kiln_update(&u, row % 2 ? KILN_INDEX(row) : KILN_INDEX(POSITIONS(row)), above);
        kiln_scope_close(scope);
    }
    assert_int_equal(kiln_eval(u), KILN_OK);
    assert_in_range(kiln_get_counters().bytes_stored - before, 0, sizeof(float) * SIDE * STEPS * 3);
    WANT_VALUES(kiln_slice(u, KILN_INDEX(KILN_RANGE(STEPS, STEPS + 2), 3)), KILN_F32, KILN_SHAPE(2),
                STEPS + 3, (STEPS + 1) * SIDE + 3);
}

static void setting(void)
{
    kiln_array *x = stored_iota(KILN_F32, KILN_SHAPE(2, 3)), *odd = kiln_equal(kiln_remainder(x, 2), 1);
    kiln_shape shape = KILN_SHAPE(2, 3);
    WANT_VALUES(kiln_set(x, KILN_INDEX(odd), -1), KILN_F32, shape, 0, -1, 2, -1, 4, -1);
    WANT_VALUES(kiln_set(x, KILN_INDEX(odd), kiln_negative(x)), KILN_F32, shape, 0, -1, 2, -3, 4, -5);
    WANT_VALUES(kiln_set(x, KILN_INDEX(odd), POSITIONS(7, 8, 9)), KILN_F32, shape, 0, 7, 2, 8, 4, 9);
    WANT_VALUES(kiln_set(x, KILN_INDEX(ARRAY(KILN_BOOL, KILN_SHAPE(2), 0, 1)), POSITIONS(7, 8, 9)), KILN_F32,
                shape, 0, 1, 2, 7, 8, 9);
    WANT_VALUES(kiln_set(x, KILN_INDEX(KILN_WHOLE, POSITIONS(2, -3, 2)), POSITIONS(7, 8, 9)), KILN_F32, shape,
                8, 1, 9, 8, 4, 9);
    WANT_VALUES(kiln_set(x, KILN_INDEX(POSITIONS(1), KILN_FROM(1)), 9), KILN_F32, shape, 0, 1, 2, 3, 9, 9);
    WANT_VALUES(kiln_set(x, KILN_INDEX(POSITIONS(1, 0), POSITIONS(0, -1)), POSITIONS(7, 8)), KILN_F32, shape,
                0, 1, 8, 7, 4, 5);
    WANT_VALUES(kiln_set(x, KILN_INDEX(KILN_WHOLE, KILN_STEP(KILN_OPEN, KILN_OPEN, -2)),
                         ARRAY(KILN_F32, KILN_SHAPE(1, 1, 2), 7, 8)),
                KILN_F32, shape, 8, 1, 7, 8, 4, 7);
    WANT_VALUES(kiln_set(x, KILN_INDEX(KILN_RANGE(1, 1)), 9), KILN_F32, shape, 0, 1, 2, 3, 4, 5);
    WANT_VALUES(kiln_put_along_axis(x, ARRAY(KILN_I32, KILN_SHAPE(2, 1), 2, 0), 9, 1), KILN_F32, shape, 0, 1,
                9, 9, 4, 5);
    WANT_VALUES(x, KILN_F32, shape, 0, 1, 2, 3, 4, 5);
}

enum { REPLACE = KILN_MAX + 1 };

static void check_scatter(kiln_dtype dtype, int combiner, int64_t rows, int64_t inner, int64_t count)
{
    size_t size = (size_t)(rows * inner), given = (size_t)(count * inner);
    int64_t high = dtype == KILN_BOOL ? 2 : 3, low = is_signed_type(dtype) || is_float_type(dtype) ? -2 : 0;
    test_number *target = whole_numbers(size, 0, high), *values = whole_numbers(given, low, high);
    test_number *index = whole_numbers((size_t)count, -rows, rows);
    for (size_t i = 0; is_complex_type(dtype) && i < given; i++)
        values[i] *= 1 + 2 * I;
    kiln_shape shape = KILN_SHAPE(rows, inner);
    kiln_array *x = array_of(dtype, shape, target), *v = array_of(dtype, KILN_SHAPE(count, inner), values);
    kiln_index positions = KILN_INDEX(array_of(KILN_I32, KILN_SHAPE(count), index));
    for (size_t i = 0; i < given; i++) {
        test_number *element =
            &target[((int64_t)creall(index[i / (size_t)inner]) + rows) % rows * inner + (int64_t)i % inner];
        *element = combiner == REPLACE ? values[i] : combined((kiln_combiner)combiner, *element, values[i]);
    }
    WANT(harness_format("%s, combiner %d, %zu into %zu", kiln_dtype_name(dtype), combiner, given, size),
         combiner == REPLACE ? kiln_set(x, positions, v)
                             : kiln_scatter(x, positions, v, (kiln_combiner)combiner),
         dtype, shape, target, .any_zero = true);
}

static void scatter_at_every_type(void)
{
    size_t index = 0;
    for (kiln_dtype dtype = 0; dtype < (int)DTYPE_COUNT; dtype++)
        for (int combiner = 0; combiner <= REPLACE; combiner += is_complex_type(dtype) ? REPLACE : 1)
            if (is_chosen(index++ + 42, 64))
                check_scatter(dtype, combiner, 9, 3, 14);
}

static void large_scatters(void)
{
    int64_t count = by_device(300000, 20000, 2500);
    check_scatter(KILN_F32, KILN_SUM, 300, 1, count);
    check_scatter(KILN_F32, KILN_SUM, count / 40, 20, count / 20);
    check_scatter(KILN_F32, REPLACE, count / 4, 1, count);
    check_scatter(KILN_I64, KILN_SUM, 7, 2, count / 2);
    check_scatter(KILN_I64, KILN_SUM, 3000, 1, count);
}

/* The harness compares these bits between thread counts. */
static void rounded_sums_are_close(void)
{
    enum { BINS = 50 };
    size_t count = (size_t)by_device(300000, 5000, 200);
    test_number *values = numbers_between(KILN_F32, count, 0, 1), *bins = whole_numbers(count, 0, BINS),
                *sums = new_numbers(BINS);
    for (size_t i = 0; i < count; i++)
        sums[(int)creall(bins[i])] += values[i];
    kiln_shape shape = KILN_SHAPE((int64_t)count);
    WANT(HERE,
         kiln_bincount_weighted(array_of(KILN_I32, shape, bins), array_of(KILN_F32, shape, values), BINS),
         KILN_F32, KILN_SHAPE(BINS), sums, .ulps = 32);
}

static void counting(void)
{
    WANT_VALUES(kiln_bincount(POSITIONS(3, 0, 3, 1), 0), KILN_I64, KILN_SHAPE(4), 1, 1, 0, 2);
    WANT_VALUES(kiln_bincount(kiln_zeros(KILN_U8, KILN_SHAPE(0)), 2), KILN_I64, KILN_SHAPE(2), 0, 0);
    kiln_array *x = ARRAY(KILN_F64, KILN_SHAPE(9), 0, 0.1, 0.3, 0.6, 0.7, 1, NAN, -0.01, INFINITY);
    /* The edges near 0.3, 0.6 and 0.7 are rounded up from them. */
    WANT_VALUES(kiln_histogram(x, 10, 0, 1), KILN_I64, KILN_SHAPE(10), 1, 1, 1, 0, 0, 1, 1, 0, 0, 1);
    WANT_VALUES(kiln_histogram_edges(x, ARRAY(KILN_F64, KILN_SHAPE(4), 0, 0.3, 0.3, 1)), KILN_I64,
                KILN_SHAPE(3), 2, 0, 4);
    kiln_array *scattered = ARRAY(KILN_F32, KILN_SHAPE(2, 5), 9, NAN, 0, 2, -1, 4, 9, 10, 2.5, -0.0);
    WANT_VALUES(kiln_histogram_edges(scattered, ARRAY(KILN_I32, KILN_SHAPE(6), 0, 2, 2, 4, 9, 9)), KILN_I64,
                KILN_SHAPE(5), 2, 0, 2, 1, 2);
}

/* These are checked and joined in 32 bits. */
static void narrow_positions(void)
{
    enum { COUNT = 19 };
    const kiln_dtype types[] = {KILN_I8, KILN_U8, KILN_I16, KILN_I32};
    kiln_array *table = stored_iota(KILN_F32, KILN_SHAPE(5, 120));
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        test_number rows[COUNT], columns[COUNT], picked[COUNT];
        for (int i = 0; i < COUNT; i++) {
            int row = i % 5, column = i * 37 % 120, from_end = types[t] != KILN_U8 && i % 3 == 0;
            rows[i] = row - 5 * from_end;
            columns[i] = column - 120 * from_end;
            picked[i] = row * 120 + column;
        }
        kiln_array *down = array_of(types[t], KILN_SHAPE(COUNT), rows);
        WANT(HERE, kiln_get(table, KILN_INDEX(down, array_of(types[t], KILN_SHAPE(COUNT), columns))),
             KILN_F32, KILN_SHAPE(COUNT), picked);
        want_flush();
        const int bad[] = {-128, 255, -32768, INT32_MIN};
        columns[t * 5] = bad[t];
        WANT_STATUS(
            kiln_eval(kiln_get(table, KILN_INDEX(down, array_of(types[t], KILN_SHAPE(COUNT), columns)))),
            KILN_ERROR_INDEX, harness_format("index %d is out of range", bad[t]));
    }
}

static void an_index_out_of_range_is_named(void)
{
    kiln_array *u = stored_iota(KILN_F32, KILN_SHAPE(2, 3));
    float host[6];
    WANT_STATUS(kiln_to_host(kiln_take(u, POSITIONS(0, 77), 1), host, sizeof host), KILN_ERROR_INDEX, "77");
    WANT_STATUS(kiln_to_host(kiln_get(u, KILN_INDEX(POSITIONS(0), POSITIONS(3))), host, sizeof host),
                KILN_ERROR_INDEX, "3");
    WANT_STATUS(kiln_update(&u, KILN_INDEX(KILN_WHOLE, POSITIONS(0, -4)), 9), KILN_ERROR_INDEX,
                "index -4 is out of range for axis 1 of size 3");
    WANT_ERROR(kiln_add(u, 1), KILN_ERROR_INDEX, "-4");
    kiln_recover(u);
    WANT_VALUES(u, KILN_F32, KILN_SHAPE(2, 3), 0, 1, 2, 3, 4, 5);
    WANT_ERROR(kiln_scatter(u, KILN_INDEX(POSITIONS(1, 2)), 1, KILN_SUM), KILN_ERROR_INDEX, "index 2");
    WANT_ERROR(kiln_bincount(POSITIONS(1, -2), 0), KILN_ERROR_INDEX, "-2");
    WANT_ERROR(kiln_take(kiln_zeros(KILN_F32, KILN_SHAPE(0)), POSITIONS(0), 0), KILN_ERROR_INDEX, "size 0");
    if (!is_chosen(0, 3))
        return;
    kiln_array *huge = ARRAY(KILN_U64, KILN_SHAPE(1), UINT64_MAX);
    WANT_ERROR(kiln_set(u, KILN_INDEX(huge), 0), KILN_ERROR_INDEX, "18446744073709551615");
    WANT_STATUS(kiln_to_host(kiln_take(u, huge, 0), host, sizeof host), KILN_ERROR_INDEX, "out of range");
}

static void bad_arguments(void)
{
    kiln_array *x = kiln_zeros(KILN_F32, KILN_SHAPE(2, 3)), *three = POSITIONS(0, 1, 1);
    WANT_ERROR(kiln_take(x, x, 0), KILN_ERROR_TYPE, "integers, not f32");
    WANT_ERROR(kiln_take_along_axis(x, three, 0), KILN_ERROR_SHAPE, "as many axes");
    WANT_ERROR(kiln_get(x, KILN_INDEX(three, POSITIONS(0, 1))), KILN_ERROR_SHAPE, "broadcast");
    WANT_ERROR(kiln_get(x, KILN_INDEX(kiln_cast(three, KILN_BOOL))), KILN_ERROR_SHAPE, "mask");
    WANT_ERROR(kiln_set(x, KILN_INDEX(kiln_cast(three, KILN_BOOL)), 0), KILN_ERROR_SHAPE, "mask");
    WANT_ERROR(kiln_set(x, KILN_INDEX(KILN_WHOLE, 0), three), KILN_ERROR_SHAPE, "does not broadcast");
    WANT_ERROR(kiln_set(kiln_cast(x, KILN_U8), KILN_INDEX(0), 256), KILN_ERROR_ARGUMENT, "256");
    WANT_ERROR(kiln_filter(x, three), KILN_ERROR_SHAPE, "filter");
    WANT_ERROR(kiln_histogram(x, 3, 1, 1), KILN_ERROR_ARGUMENT, "low");
    WANT_ERROR(kiln_histogram_edges(x, ARRAY(KILN_F32, KILN_SHAPE(2), 1, 0)), KILN_ERROR_ARGUMENT,
               "sort them");
    WANT_STATUS(kiln_update(NULL, KILN_INDEX(0), 0), KILN_ERROR_ARGUMENT, "update");
}

static void an_index_may_be_given_by_its_address(void)
{
    kiln_array *x = ARRAY(KILN_I32, KILN_SHAPE(2, 3), 1, 2, 3, 4, 5, 6);
    kiln_index index;
    index.count = 2;
    index.item[0] = KILN_RANGE(1, 2);
    index.item[1] = KILN_RANGE(1, 3);
    WANT_VALUES(kiln_slice_at(x, &index), KILN_I32, KILN_SHAPE(1, 2), 5, 6);
    assert_int_equal(kiln_update_at(&x, &index, 9), KILN_OK);
    WANT_ERROR(kiln_slice_at(x, NULL), KILN_ERROR_ARGUMENT, "the index is NULL");
    WANT_STATUS(kiln_update_at(&x, NULL, 0), KILN_ERROR_ARGUMENT, "the index is NULL");
    kiln_recover(x);
    WANT_VALUES(x, KILN_I32, KILN_SHAPE(2, 3), 1, 2, 3, 4, 9, 9);
}

#define AT(...) ((const int64_t[]){__VA_ARGS__})

static void boxes(void)
{
    kiln_array *x = ARRAY(KILN_I32, KILN_SHAPE(2, 3), 1, 2, 3, 4, 5, 6), *before = kiln_share(x);
    kiln_array *corner = kiln_slice_box(x, AT(1, 1), AT(1, 2));
    WANT_VALUES(corner, KILN_I32, KILN_SHAPE(1, 2), 5, 6);
    assert_int_equal(kiln_size(kiln_slice_box(x, AT(2, 0), AT(0, 3))), 0);
    assert_int_equal(kiln_update_box(&x, AT(0, 0), kiln_mul(kiln_cast(corner, KILN_F32), 1.5)), KILN_OK);
    assert_int_equal(kiln_update_box(&x, AT(0, 3), kiln_zeros(KILN_I32, KILN_SHAPE(2, 0))), KILN_OK);
    WANT_VALUES(before, KILN_I32, KILN_SHAPE(2, 3), 1, 2, 3, 4, 5, 6);
    WANT_ERROR(kiln_slice_box(x, AT(0, 2), AT(1, 2)), KILN_ERROR_INDEX,
               "2 positions from 2 do not lie in axis 1 of size 3");
    WANT_ERROR(kiln_slice_box(x, AT(-1, 0), AT(1, 1)), KILN_ERROR_INDEX, "from -1");
    WANT_ERROR(kiln_slice_box(x, AT(1, 0), AT(-1, 1)), KILN_ERROR_INDEX, "-1 positions");
    WANT_ERROR(kiln_slice_box(x, AT(1, 1), AT(1, INT64_MAX)), KILN_ERROR_INDEX, "axis 1");
    WANT_ERROR(kiln_slice_box(x, AT(0, 0), NULL), KILN_ERROR_ARGUMENT, "the sizes are NULL");
    WANT_STATUS(kiln_update_box(&x, AT(1, 2), corner), KILN_ERROR_INDEX, "axis 1");
    kiln_recover(x);
    WANT_STATUS(kiln_update_box(&x, AT(0, 0), kiln_flatten(corner)), KILN_ERROR_SHAPE,
                "(2,) needs as many axes");
    kiln_recover(x);
    WANT_STATUS(kiln_update_box(&x, NULL, corner), KILN_ERROR_ARGUMENT, "the start is NULL");
    kiln_recover(x);
    WANT_VALUES(x, KILN_I32, KILN_SHAPE(2, 3), 7, 9, 3, 4, 5, 6);
}

TEST_PROGRAM(TEST(boxes), TEST(an_index_may_be_given_by_its_address), TEST(taking), TEST(mixed_indices),
             TEST(filter_stores_no_mask), TEST(source_and_target_may_overlap),
             TEST(updating_a_row_costs_that_row), TEST(setting), TEST(scatter_at_every_type),
             TEST(large_scatters), TEST(rounded_sums_are_close), TEST(counting), TEST(narrow_positions),
             TEST(an_index_out_of_range_is_named), TEST(bad_arguments))
