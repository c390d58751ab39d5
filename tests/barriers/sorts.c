/* Sorting, searching and sets, against the C library's qsort and values worked out with NumPy. */
#include "common.h"

typedef struct item {
    test_number value;
    size_t position;
    bool descending;
} item;

static int compare_parts(long double a, long double b, bool descending)
{
    return descending ? (a < b) - (a > b) : (a > b) - (a < b);
}

static int compare_items(const void *first, const void *second)
{
    const item *a = first, *b = second;
    const int by[] = {!!isnan(creall(a->value)) - !!isnan(creall(b->value)),
                      !!isnan(cimagl(a->value)) - !!isnan(cimagl(b->value)),
                      compare_parts(creall(a->value), creall(b->value), a->descending),
                      compare_parts(cimagl(a->value), cimagl(b->value), a->descending)};
    for (size_t i = 0; i < COUNT_OF(by); i++)
        if (by[i])
            return by[i];
    return a->position < b->position ? -1 : 1;
}

typedef struct sorting {
    test_number *sorted, *order;
} sorting;

static sorting reference(const test_number *values, kiln_shape shape, int axis, kiln_direction direction)
{
    size_t count = element_count(shape), stride = stride_of(shape, axis), length = (size_t)shape.size[axis];
    sorting result = {new_numbers(count), new_numbers(count)};
    item *items = harness_allocate(length, sizeof *items);
    for (size_t row = 0; row < count / length; row++) {
        size_t start = row / stride * stride * length + row % stride;
        for (size_t i = 0; i < length; i++)
            items[i] = (item){values[start + i * stride], i, direction == KILN_DESCENDING};
        qsort(items, length, sizeof *items, compare_items);
        for (size_t i = 0; i < length; i++) {
            result.sorted[start + i * stride] = items[i].value;
            result.order[start + i * stride] = items[i].position;
        }
    }
    return result;
}

static void check_sort(kiln_dtype dtype, kiln_shape shape, int axis, kiln_direction direction,
                       const test_number *values)
{
    sorting wanted = reference(values, shape, axis, direction);
    const char *label = harness_format("%s, %zu along %d, direction %d", kiln_dtype_name(dtype),
                                       element_count(shape), (int)shape.size[axis], direction);
    kiln_array *x = array_of(dtype, shape, values);
    WANT(label, kiln_sort(x, axis, direction), dtype, shape, wanted.sorted);
    WANT(label, kiln_argsort(x, axis, direction), KILN_I64, shape, wanted.order);
}

/* Values from all over the type, with repeats, both zeros, infinities and NaNs. */
static test_number *awkward(kiln_dtype dtype, size_t count)
{
    const long double specials[] = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY, 1, -1};
    test_number *values =
        numbers_between(dtype, count, is_signed_type(dtype) || !is_integer_type(dtype) ? -100 : 0, 100);
    for (size_t i = 0; i < count; i++) {
        uint64_t dice = harness_random();
        if (is_integer_type(dtype) && dice % 3)
            values[i] = number_wrap(harness_random(), dtype);
        if (dice % 8 == 0)
            values[i] = number_cast(
                __builtin_complex((long double)specials[dice / 8 % 8],
                                  (long double)(is_complex_type(dtype) ? specials[dice / 64 % 8] : 0)),
                dtype);
        else if (dtype == KILN_BOOL)
            values[i] = dice % 2;
    }
    return values;
}

/* R4 */
static void nan_goes_last(void)
{
    test_number values[256], sorted[256];
    for (int i = 0; i < 256; i++) {
        values[i] = i * 101 % 256 == 255 ? NAN : (float)(i * 101 % 256);
        sorted[i] = i == 255 ? NAN : (float)i;
    }
    WANT(HERE, kiln_sort(array_of(KILN_F32, KILN_SHAPE(256), values), 0, KILN_ASCENDING), KILN_F32,
         KILN_SHAPE(256), sorted);
}

static void every_type(void)
{
    for (kiln_dtype dtype = 0; dtype < (int)DTYPE_COUNT; dtype++) {
        if (!is_chosen(dtype + 10, DTYPE_COUNT))
            continue;
        check_sort(dtype, KILN_SHAPE(2, 2100), 1, (kiln_direction)(dtype % 2), awkward(dtype, 4200));
        if (on_cpu_plugin() || harness_full())
            check_sort(dtype, KILN_SHAPE(50, 7), 0, (kiln_direction)(1 - dtype % 2), awkward(dtype, 350));
    }
}

static void short_rows_of_every_length(void)
{
    for (int64_t length = 1; length <= by_device(600, 2049, 70);
         length += on_cpu_plugin() ? 1 : length / 2 + 1) {
        int64_t rows = length < 20 && !on_oclgrind() ? 1500 / length : 3;
        check_sort(KILN_F32, KILN_SHAPE(rows, length), 1, (kiln_direction)(length % 2),
                   awkward(KILN_F32, (size_t)(rows * length)));
    }
    check_sort(KILN_F32, KILN_SHAPE(2048), 0, KILN_ASCENDING, awkward(KILN_F32, 2048));
    check_sort(KILN_F32, KILN_SHAPE(3, 40, 5), 1, KILN_ASCENDING, awkward(KILN_F32, 600));
}

static void long_rows(void)
{
    int64_t length = by_device(150001, 70001, 3500);
    check_sort(KILN_F32, KILN_SHAPE(length), 0, KILN_ASCENDING, awkward(KILN_F32, (size_t)length));
    if (!on_oclgrind())
        check_sort(KILN_F32, KILN_SHAPE(3, 7680), 1, KILN_DESCENDING, numbers_between(KILN_F32, 23040, 0, 1));
    if (is_chosen(0, 3))
        check_sort(KILN_F64, KILN_SHAPE(2, length / 2), 1, KILN_DESCENDING,
                   awkward(KILN_F64, (size_t)length));
}

/* Too many for qsort: the order must be a permutation that makes the keys rise, and itself rise where they
 * tie. */
static void millions_of_keys(void)
{
    if (!takes_millions())
        return;
    kiln_generator generator = kiln_generator_from(KILN_PHILOX, 2);
    kiln_array *x = kiln_sub(kiln_random_uniform(&generator, KILN_F32, KILN_SHAPE(3000001)), 0.25);
    kiln_array *sorted = kiln_sort(x, 0, KILN_ASCENDING), *order = kiln_argsort(x, 0, KILN_ASCENDING);
    kiln_array *rise = kiln_diff(sorted, 1, 0);
    assert_int_equal(count_true(kiln_not_equal(kiln_take(x, order, 0), sorted)), 0);
    assert_int_equal(count_true(kiln_less(rise, 0)), 0);
    assert_int_equal(
        count_true(kiln_logical_and(kiln_equal(rise, 0), kiln_less_equal(kiln_diff(order, 1, 0), 0))), 0);
    assert_int_not_equal(count_true(kiln_equal(rise, 0)), 0);
}

/* Patterns that defeat a careless quicksort, and keys that differ only in the bits that packing drops. */
static void patterns(void)
{
    int64_t length = is_chosen(0, 3) ? by_device(70000, 9000, 0) : 0;
    for (int pattern = 0; length && pattern < 6; pattern++) {
        test_number *values = new_numbers((size_t)length);
        for (int64_t i = 0; i < length; i++) {
            const int64_t choices[] = {
                7,       i,
                -i,      i < length / 2 ? i : length - i,
                i % 256, i % 1000 ? (int64_t)(harness_random() % 5000) : INT64_MIN + i};
            values[i] = choices[pattern];
        }
        check_sort(KILN_I64, KILN_SHAPE(length), 0, KILN_ASCENDING, values);
        sorting wanted = reference(values, KILN_SHAPE(length), 0, KILN_DESCENDING);
        kiln_array *positions = NULL;
        WANT(HERE,
             kiln_top_k(array_of(KILN_I64, KILN_SHAPE(length), values), 100, 0, KILN_DESCENDING, &positions),
             KILN_I64, KILN_SHAPE(100), wanted.sorted);
        WANT(HERE, positions, KILN_I64, KILN_SHAPE(100), wanted.order);
    }
}

/* Integers in a narrow range are counted, wherever in the type that range lies. */
static void close_integers(void)
{
    const struct {
        kiln_dtype dtype;
        int64_t rows, length, low, high;
    } cases[] = {{KILN_U8, 9, 300, 0, 256},
                 {KILN_I8, 1, 70001, -128, 128},
                 {KILN_I16, 3, 1000, -32768, -32700},
                 {KILN_I32, 2, 70000, INT32_MAX - 5000, INT32_MAX + INT64_C(1)},
                 {KILN_I64, 40, 64, INT64_MIN, INT64_MIN + 3},
                 {KILN_U64, 1, 5000, 7, 8}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases) && on_cpu_plugin(); i++) {
        kiln_shape shape = KILN_SHAPE(cases[i / 2].rows, cases[i / 2].length);
        test_number *values = whole_numbers(element_count(shape), cases[i / 2].low, cases[i / 2].high);
        check_sort(cases[i / 2].dtype, shape, 1, (kiln_direction)(i % 2), values);
        values[element_count(shape) - 1] = 0;
        check_sort(cases[i / 2].dtype, shape, 1, (kiln_direction)(i % 2), values);
    }
}

/* A large lazy operand is computed into the result, and is still right afterwards. */
static void lazy_keys_are_sorted_in_place(void)
{
    enum { COUNT = 270000 };
    for (int64_t rows = 1; rows <= 100 && on_cpu_plugin(); rows *= 100) {
        kiln_shape shape = KILN_SHAPE(rows, COUNT / rows);
        test_number *values = awkward(KILN_F32, COUNT), *some = numbers_between(KILN_F32, COUNT / 2, 1, 2);
        memcpy(values, some, COUNT / 2 * sizeof *values);
        kiln_array *x = array_of(KILN_F32, shape, values), *keys = kiln_negative(kiln_negative(x));
        kiln_array *sorted = kiln_sort(keys, 1, KILN_ASCENDING);
        assert_false(kiln_is_evaluated(keys));
        WANT(HERE, sorted, KILN_F32, shape, reference(values, shape, 1, KILN_ASCENDING).sorted);
        WANT(HERE, keys, KILN_F32, shape, values);
    }
}

static void by_key_and_top(void)
{
    kiln_array *keys = ARRAY(KILN_F32, KILN_SHAPE(4), 3, NAN, 1, 3),
               *x = kiln_iota(KILN_I32, KILN_SHAPE(4, 2)), *other = NULL;
    WANT_VALUES(kiln_sort_by_key(keys, x, 0, KILN_DESCENDING, &other), KILN_I32, KILN_SHAPE(4, 2), 0, 1, 6, 7,
                4, 5, 2, 3);
    WANT_VALUES(other, KILN_F32, KILN_SHAPE(4), 3, 3, 1, NAN);
    kiln_array *grid = ARRAY(KILN_F32, KILN_SHAPE(4, 2), 5, 1, 2, 1, 9, 0, 2, 4);
    WANT_VALUES(kiln_sort_by_key(grid, x, 0, KILN_ASCENDING, NULL), KILN_I32, KILN_SHAPE(4, 2), 2, 5, 6, 1, 0,
                3, 4, 7);
    WANT_VALUES(kiln_top_k(grid, 2, 0, KILN_DESCENDING, &other), KILN_F32, KILN_SHAPE(2, 2), 9, 4, 5, 1);
    WANT_VALUES(other, KILN_I64, KILN_SHAPE(2, 2), 2, 3, 0, 0);
    WANT(HERE, kiln_top_k(grid, 0, 1, KILN_ASCENDING, NULL), KILN_F32, KILN_SHAPE(4, 0), new_numbers(1));
    WANT(HERE, kiln_argsort(kiln_zeros(KILN_F32, KILN_SHAPE(3, 0)), 1, KILN_ASCENDING), KILN_I64,
         KILN_SHAPE(3, 0), new_numbers(1));
}

static void searching(void)
{
    kiln_array *sorted = ARRAY(KILN_F32, KILN_SHAPE(6), -1, 0, 2, 2, INFINITY, NAN);
    kiln_array *sought = ARRAY(KILN_F32, KILN_SHAPE(2, 3), 2, -0.0, -5, NAN, INFINITY, 1);
    WANT_VALUES(kiln_searchsorted(sorted, sought, KILN_LEFT), KILN_I64, KILN_SHAPE(2, 3), 2, 1, 0, 5, 4, 2);
    WANT_VALUES(kiln_searchsorted(sorted, sought, KILN_RIGHT), KILN_I64, KILN_SHAPE(2, 3), 4, 2, 0, 6, 5, 2);
    WANT_VALUES(kiln_searchsorted(kiln_iota(KILN_U8, KILN_SHAPE(9)), 2.5, KILN_LEFT), KILN_I64, KILN_SCALAR,
                3);
    WANT_VALUES(kiln_searchsorted(kiln_iota(KILN_U8, KILN_SHAPE(9)), 300, KILN_LEFT), KILN_I64, KILN_SCALAR,
                9);
    WANT_VALUES(kiln_searchsorted(kiln_zeros(KILN_F32, KILN_SHAPE(0)), 1, KILN_RIGHT), KILN_I64, KILN_SCALAR,
                0);
    WANT_VALUES(kiln_searchsorted(ARRAY(KILN_C64, KILN_SHAPE(3), 1, 1 + I, 2),
                                  ARRAY(KILN_C64, KILN_SHAPE(2), 1 + I, 2 - I), KILN_LEFT),
                KILN_I64, KILN_SHAPE(2), 1, 2);

    enum { EVEN_NUMBERS = 100003, SOUGHT = 200 };
    test_number *values = whole_numbers(SOUGHT, 0, 2 * EVEN_NUMBERS), *places = new_numbers(SOUGHT);
    for (size_t i = 0; i < SOUGHT; i++)
        places[i] = ceill(creall(values[i]) / 2);
    if (!on_oclgrind())
        WANT(HERE,
             kiln_searchsorted(kiln_arange(0, 2 * EVEN_NUMBERS, 2, KILN_I32),
                               array_of(KILN_I32, KILN_SHAPE(SOUGHT), values), KILN_LEFT),
             KILN_I64, KILN_SHAPE(SOUGHT), places);
}

static void distinct_elements(void)
{
    kiln_array *x = ARRAY(KILN_F32, KILN_SHAPE(2, 4), 3, NAN, 1, 3, NAN, 1, 3, -2), *first, *inverse, *counts;
    WANT_VALUES(kiln_unique_all(x, &first, &inverse, &counts), KILN_F32, KILN_SHAPE(4), -2, 1, 3, NAN);
    WANT_VALUES(first, KILN_I64, KILN_SHAPE(4), 7, 2, 0, 1);
    WANT_VALUES(inverse, KILN_I64, KILN_SHAPE(2, 4), 2, 3, 1, 2, 3, 1, 2, 0);
    WANT_VALUES(counts, KILN_I64, KILN_SHAPE(4), 1, 2, 3, 2);
    WANT(HERE, kiln_unique_all(kiln_zeros(KILN_F32, KILN_SHAPE(0, 2)), &first, &inverse, &counts), KILN_F32,
         KILN_SHAPE(0), new_numbers(1));
    WANT(HERE, inverse, KILN_I64, KILN_SHAPE(0, 2), new_numbers(1));
}

static void sets(void)
{
    kiln_array *a = ARRAY(KILN_F32, KILN_SHAPE(5), 5, 1, NAN, 3, 1),
               *b = ARRAY(KILN_F32, KILN_SHAPE(2, 2), 3, 4, NAN, 5);
    WANT_VALUES(kiln_isin(a, b), KILN_BOOL, KILN_SHAPE(5), 1, 0, 0, 1, 0);
    WANT_VALUES(kiln_isin(b, kiln_zeros(KILN_F32, KILN_SHAPE(0))), KILN_BOOL, KILN_SHAPE(2, 2), 0, 0, 0, 0);
    if (!is_chosen(0, 3))
        return;
    WANT_VALUES(kiln_union(a, b), KILN_F32, KILN_SHAPE(5), 1, 3, 4, 5, NAN);
    WANT_VALUES(kiln_intersection(a, b), KILN_F32, KILN_SHAPE(2), 3, 5);
    WANT_VALUES(kiln_difference(a, b), KILN_F32, KILN_SHAPE(2), 1, NAN);
    WANT_VALUES(kiln_symmetric_difference(a, b), KILN_F32, KILN_SHAPE(4), 1, 4, NAN, NAN);
}

/* The multiples of `step` below `end`, backwards and twice over, and a NaN. */
static kiln_array *multiples(int64_t step, int64_t end)
{
    size_t count = (size_t)(end / step);
    test_number *values = new_numbers(2 * count + 1);
    for (size_t i = 0; i < 2 * count; i++)
        values[i] = (count - 1 - i % count) * (size_t)step;
    values[2 * count] = NAN;
    return array_of(KILN_F32, KILN_SHAPE((int64_t)(2 * count + 1)), values);
}

/* Sets large enough to be merged rather than searched. */
static void large_sets(void)
{
    enum { END = 300 };
    if (!is_chosen(0, 3) || on_oclgrind())
        return;
    kiln_array *twos = multiples(2, END), *threes = multiples(3, END);
    kiln_array *results[] = {kiln_intersection(twos, threes), kiln_difference(twos, threes),
                             kiln_symmetric_difference(twos, threes)};
    for (int rule = 0; rule < 3; rule++) {
        test_number wanted[END];
        int64_t count = 0;
        for (int i = 0; i < END; i++) {
            bool two = i % 2 == 0, three = i % 3 == 0, kept[] = {two && three, two && !three, two != three};
            if (kept[rule])
                wanted[count++] = i;
        }
        for (int nans = 0; nans < rule; nans++)
            wanted[count++] = NAN;
        WANT(HERE, results[rule], KILN_F32, KILN_SHAPE(count), wanted);
    }
    kiln_array *none = kiln_zeros(KILN_F32, KILN_SHAPE(0)), *one = ARRAY(KILN_I8, KILN_SHAPE(1), 7);
    WANT(HERE, kiln_symmetric_difference(none, none), KILN_F32, KILN_SHAPE(0), new_numbers(1));
    WANT_VALUES(kiln_symmetric_difference(one, none), KILN_F32, KILN_SHAPE(1), 7);
}

/* With no positions wanted, the CPU plugin sorts the keys alone, and only in part. */
static void the_best_values_alone(void)
{
    const int64_t length = by_device(70001, 300, 0), counts[] = {1, 7, length / 2 + 9, length - 1};
    for (size_t i = 0; length && i < COUNT_OF(counts); i++) {
        kiln_shape shape = KILN_SHAPE(length);
        kiln_direction direction = (kiln_direction)(i % 2);
        test_number *values = awkward(KILN_F32, (size_t)length);
        WANT(HERE, kiln_top_k(array_of(KILN_F32, shape, values), counts[i], 0, direction, NULL), KILN_F32,
             KILN_SHAPE(counts[i]), reference(values, shape, 0, direction).sorted);
    }
}

static void permutations(void)
{
    enum { COUNT = 200 };
    kiln_generator generator = kiln_generator_from(KILN_PHILOX, 5), same = generator, again = generator;
    kiln_shape shape = KILN_SHAPE(COUNT);
    sorting wanted =
        reference(numbers_of(kiln_random_bits(&same, KILN_U64, shape)), shape, 0, KILN_ASCENDING);
    WANT(HERE, kiln_random_permutation(&generator, COUNT), KILN_I64, shape, wanted.order);
    WANT(HERE, kiln_shuffle(&again, kiln_iota(KILN_F32, KILN_SHAPE(1, COUNT)), 1), KILN_F32,
         KILN_SHAPE(1, COUNT), wanted.order);
    assert_int_equal(generator.counter, same.counter);
}

static void bad_arguments(void)
{
    kiln_array *x = kiln_zeros(KILN_F32, KILN_SHAPE(2, 3)), *other = x;
    WANT_ERROR(kiln_sort(x, -3, KILN_ASCENDING), KILN_ERROR_SHAPE, "sort");
    WANT_ERROR(kiln_argsort(x, 0, (kiln_direction)2), KILN_ERROR_ARGUMENT, "kiln_direction");
    WANT_ERROR(kiln_top_k(x, 4, 1, KILN_DESCENDING, &other), KILN_ERROR_ARGUMENT, "3, not 4");
    assert_null(other);
    WANT_ERROR(kiln_sort_by_key(kiln_transpose(x), x, 0, KILN_ASCENDING, NULL), KILN_ERROR_SHAPE, "(3, 2)");
    WANT_ERROR(kiln_searchsorted(x, 1, KILN_LEFT), KILN_ERROR_SHAPE, "one axis");
    WANT_ERROR(kiln_union(x, NULL), KILN_ERROR_ARGUMENT, "union");
    WANT_ERROR(kiln_random_permutation(NULL, -1), KILN_ERROR_SHAPE, "random_permutation");
}

TEST_PROGRAM(TEST(nan_goes_last), TEST(every_type), TEST(short_rows_of_every_length), TEST(long_rows),
             TEST(millions_of_keys), TEST(patterns), TEST(close_integers),
             TEST(lazy_keys_are_sorted_in_place), TEST(by_key_and_top), TEST(searching),
             TEST(distinct_elements), TEST(sets), TEST(large_sets), TEST(the_best_values_alone),
             TEST(permutations), TEST(bad_arguments))
