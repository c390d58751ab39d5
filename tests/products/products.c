/* Products and the parts of matrices, against loops over the operands' elements. The values are small
 * integers, so every result is exact whatever the order of its sum. */
#include "../harness/harness.h"

#include <stdlib.h>
#include <string.h>

/* With these sides a single product goes to the library of any device. */
enum { ROWS = 101, DEPTH = 96, COLUMNS = 110 };

static kiln_array *samples(kiln_dtype dtype, kiln_shape shape)
{
    size_t count = element_count(shape);
    test_number *values = harness_allocate(count + 1, sizeof *values);
    int lowest = is_integer_type(dtype) && !is_signed_type(dtype) ? 0 : -3;
    for (size_t i = 0; i < count; i++) {
        values[i] = dtype == KILN_BOOL ? harness_random() % 3 == 0 : lowest + (int)(harness_random() % 7);
        if (is_complex_type(dtype))
            __imag__ values[i] = (int)(harness_random() % 5) - 2;
    }
    return array_of(dtype, shape, values);
}

/* Which of an operand's matrices meets matrix `number` of the result. */
static size_t matrix_of(kiln_shape operand, kiln_shape batch, size_t number)
{
    size_t matrix = 0;
    size_t step = 1;
    for (int axis = operand.rank - 3, outer = batch.rank - 1; axis >= 0; axis--, outer--) {
        matrix += number % (size_t)batch.size[outer] % (size_t)operand.size[axis] * step;
        step *= (size_t)operand.size[axis];
        number /= (size_t)batch.size[outer];
    }
    return matrix;
}

static test_number *product_of(const kiln_array *a, const kiln_array *b, kiln_dtype dtype, kiln_shape shape)
{
    kiln_shape left = kiln_shape_of(a);
    kiln_shape right = kiln_shape_of(b);
    size_t depth = (size_t)left.size[left.rank - 1];
    size_t rows = left.rank > 1 ? (size_t)left.size[left.rank - 2] : 1;
    size_t columns = right.rank > 1 ? (size_t)right.size[right.rank - 1] : 1;
    kiln_shape batch = kiln_shape_from(shape.rank - (left.rank > 1) - (right.rank > 1), shape.size);
    const test_number *x = numbers_of(a);
    const test_number *y = numbers_of(b);
    test_number *sums = harness_allocate(element_count(shape) + 1, sizeof *sums);
    for (size_t i = 0; i < element_count(shape); i++) {
        const test_number *row =
            x + (matrix_of(left, batch, i / columns / rows) * rows + i / columns % rows) * depth;
        const test_number *column =
            y + matrix_of(right, batch, i / columns / rows) * depth * columns + i % columns;
        double _Complex sum = 0;
        for (size_t k = 0; k < depth; k++)
            sum += (double _Complex)row[k] * (double _Complex)column[k * columns];
        sums[i] =
            is_integer_type(dtype) ? number_wrap((unsigned __int128)(__int128)__real__ sum, dtype) : sum;
    }
    return sums;
}

#define WANT_PRODUCT(a, b, dtype, shape) want_product(HERE, a, b, dtype, shape)

static void want_product(const char *label, const kiln_array *a, const kiln_array *b, kiln_dtype dtype,
                         kiln_shape shape)
{
    kiln_array *product = kiln_matmul(a, b);
    WANT(harness_format("%s %s", label, kiln_dtype_name(dtype)), product, dtype, shape,
         product_of(a, b, dtype, shape), .any_zero = true);
}

static void small_products_of_every_type(void)
{
    for (kiln_dtype dtype = 0; dtype < (kiln_dtype)DTYPE_COUNT; dtype++)
        WANT_PRODUCT(samples(dtype, KILN_SHAPE(5, 19)), samples(dtype, KILN_SHAPE(19, 21)), dtype,
                     KILN_SHAPE(5, 21));
    WANT_PRODUCT(samples(KILN_I32, KILN_SHAPE(2, 3)), samples(KILN_F32, KILN_SHAPE(3, 2)), KILN_F64,
                 KILN_SHAPE(2, 2));
    kiln_array *large = ARRAY(KILN_I8, KILN_SHAPE(2), 100, 100);
    WANT_VALUES(kiln_matmul(large, large), KILN_I8, KILN_SCALAR, 32);
    kiln_array *halves = kiln_ones(KILN_F16, KILN_SHAPE(5000));
    WANT_VALUES(kiln_matmul(halves, halves), KILN_F16, KILN_SCALAR, 5000);
}

static void vectors_batches_and_empty_axes(void)
{
    const kiln_shape cases[][3] = {
        {KILN_SHAPE(4), KILN_SHAPE(4), KILN_SCALAR},
        {KILN_SHAPE(3, 4), KILN_SHAPE(4), KILN_SHAPE(3)},
        {KILN_SHAPE(4), KILN_SHAPE(2, 4, 5), KILN_SHAPE(2, 5)},
        {KILN_SHAPE(2, 3, 4), KILN_SHAPE(4, 5), KILN_SHAPE(2, 3, 5)},
        {KILN_SHAPE(2, 1, 3, 4), KILN_SHAPE(6, 4, 5), KILN_SHAPE(2, 6, 3, 5)},
        {KILN_SHAPE(2, 1, 1, 2, 1, 1, 3, 2), KILN_SHAPE(3, 1, 1, 2, 2, 2),
         KILN_SHAPE(2, 1, 3, 2, 1, 2, 3, 2)},
        {KILN_SHAPE(3, 0), KILN_SHAPE(0, 2), KILN_SHAPE(3, 2)},
        {KILN_SHAPE(0, 3, 4), KILN_SHAPE(1, 4, 2), KILN_SHAPE(0, 3, 2)},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        want_product(harness_format("case %zu", i), samples(KILN_F32, cases[i][0]),
                     samples(KILN_F32, cases[i][1]), KILN_F32, cases[i][2]);
    kiln_array *turned = kiln_swap_axes(samples(KILN_F32, KILN_SHAPE(2, 4, 3)), 1, 2);
    WANT_PRODUCT(turned, samples(KILN_F32, KILN_SHAPE(4)), KILN_F32, KILN_SHAPE(2, 3));
}

static void a_small_product_reads_borrowed_memory_when_it_is_evaluated(void)
{
    float values[] = {1, 2, 3, 4};
    kiln_borrow *loan = kiln_borrow_host(values, KILN_F32, KILN_SHAPE(2, 2));
    kiln_array *product = kiln_matmul(kiln_borrowed(loan), kiln_borrowed(loan));
    assert_false(kiln_is_evaluated(product));
    assert_int_equal(kiln_end_borrow(loan), KILN_OK);
    values[0] = 0;
    WANT_VALUES(product, KILN_F32, KILN_SHAPE(2, 2), 7, 10, 15, 22);
}

static bool expects_library(void)
{
    return !getenv("TEST_BROKEN_LIBRARY");
}

/* CLBlast takes seconds to compile each routine, so on pocl it gets the others under `make check-full`. */
static bool tries_every_routine(void)
{
    const char *schedule = getenv("KILN_OPENCL_SCHEDULE");
    return harness_full() || !schedule || strcmp(schedule, "gpu") != 0;
}

static void the_library_reads_views_where_they_lie(void)
{
    kiln_array *a = samples(KILN_F32, KILN_SHAPE(120, 130));
    kiln_array *b = samples(KILN_F32, KILN_SHAPE(125, 115));
    for (int form = 0; form < 4; form++) {
        kiln_array *left = kiln_slice(form & 1 ? kiln_transpose(a) : a,
                                      KILN_INDEX(KILN_RANGE(1, 1 + ROWS), KILN_RANGE(2, 2 + DEPTH)));
        kiln_array *right = kiln_slice(form & 2 ? kiln_transpose(b) : b,
                                       KILN_INDEX(KILN_RANGE(3, 3 + DEPTH), KILN_RANGE(5, 5 + COLUMNS)));
        /* What the pool hands out next holds NaN. */
        kiln_array *spoiled = kiln_full(__builtin_nan(""), KILN_F32, KILN_SHAPE(ROWS, COLUMNS));
        assert_int_equal(kiln_eval(spoiled), KILN_OK);
        kiln_release(spoiled);
        uint64_t launches = kiln_get_counters().launches;
        kiln_array *product = kiln_matmul(left, right);
        assert_int_equal(kiln_eval(product), KILN_OK);
        assert_int_equal(kiln_get_counters().launches == launches, expects_library());
        kiln_shape shape = KILN_SHAPE(ROWS, COLUMNS);
        WANT(HERE, product, KILN_F32, shape, product_of(left, right, KILN_F32, shape), .any_zero = true);
    }
}

static void the_library_takes_lazy_reversed_and_repeated_operands(void)
{
    kiln_shape shape = KILN_SHAPE(ROWS, COLUMNS);
    kiln_array *a = samples(KILN_F32, KILN_SHAPE(ROWS, DEPTH));
    kiln_array *b = samples(KILN_F32, KILN_SHAPE(DEPTH, COLUMNS));
    WANT_PRODUCT(kiln_add(a, 1), kiln_flip(b, KILN_AXIS(0)), KILN_F32, shape);
    WANT_PRODUCT(kiln_broadcast_to(samples(KILN_F32, KILN_SHAPE(DEPTH)), KILN_SHAPE(ROWS, DEPTH)), b,
                 KILN_F32, shape);
    WANT_PRODUCT(kiln_cast(a, KILN_F16), kiln_cast(b, KILN_F16), KILN_F16, shape);
    WANT_PRODUCT(kiln_cast(a, KILN_I32), kiln_cast(b, KILN_I32), KILN_I32, shape);
}

static void the_library_takes_batches_and_every_type(void)
{
    for (kiln_dtype dtype = KILN_F32; dtype <= (tries_every_routine() ? KILN_C128 : KILN_F32); dtype++) {
        kiln_array *a = samples(dtype, KILN_SHAPE(2, 1, 50, 60));
        kiln_array *b = kiln_swap_axes(samples(dtype, KILN_SHAPE(3, 70, 60)), -1, -2);
        WANT_PRODUCT(a, b, dtype, KILN_SHAPE(2, 3, 50, 70));
        WANT_PRODUCT(samples(dtype, KILN_SHAPE(2, 3, 50, 60)), kiln_flip(b, KILN_AXIS(0)), dtype,
                     KILN_SHAPE(2, 3, 50, 70));
        WANT_PRODUCT(samples(dtype, KILN_SHAPE(3, 130, 40)), samples(dtype, KILN_SHAPE(40, 70)), dtype,
                     KILN_SHAPE(3, 130, 70));
    }
}

static void f32_keeps_all_its_bits(void)
{
    kiln_array *a = kiln_add(kiln_iota(KILN_F32, KILN_SHAPE(128, 128)), 1 << 23);
    WANT(HERE, kiln_matmul(a, kiln_identity(KILN_F32, 128)), KILN_F32, KILN_SHAPE(128, 128), numbers_of(a));
}

static void dot_outer_and_tensordot(void)
{
    kiln_array *a = kiln_iota(KILN_I32, KILN_SHAPE(2, 3));
    kiln_array *b = kiln_iota(KILN_I32, KILN_SHAPE(2, 3, 2));
    kiln_array *v = ARRAY(KILN_I32, KILN_SHAPE(2), 1, -2);
    WANT_VALUES(kiln_dot(a, b), KILN_I32, KILN_SHAPE(2, 2, 2), 10, 13, 28, 31, 28, 40, 100, 112);
    WANT_VALUES(kiln_dot(b, v), KILN_I32, KILN_SHAPE(2, 3), -2, -4, -6, -8, -10, -12);
    WANT_VALUES(kiln_dot(ARRAY(KILN_I32, KILN_SCALAR, 3), v), KILN_I32, KILN_SHAPE(2), 3, -6);
    WANT_VALUES(kiln_outer(v, a), KILN_I32, KILN_SHAPE(2, 6), 0, 1, 2, 3, 4, 5, 0, -2, -4, -6, -8, -10);
    WANT_VALUES(kiln_tensordot(a, b, KILN_AXES(0, 1), KILN_AXES(-1, 1)), KILN_I32, KILN_SHAPE(2), 50, 140);
    WANT_VALUES(kiln_tensordot(a, a, KILN_ALL, KILN_ALL), KILN_I32, KILN_SCALAR, 55);
    kiln_axes none = kiln_axes_from(0, NULL);
    WANT_VALUES(kiln_tensordot(v, v, none, none), KILN_I32, KILN_SHAPE(2, 2), 1, -2, -2, 4);
}

static void diagonals_and_triangles(void)
{
    kiln_array *lazy = kiln_add(kiln_iota(KILN_I16, KILN_SHAPE(2, 2, 3)), 1);
    kiln_array *stored =
        kiln_swap_axes(ARRAY(KILN_I16, KILN_SHAPE(2, 3, 2), 1, 4, 2, 5, 3, 6, 7, 10, 8, 11, 9, 12), 1, 2);
    for (int i = 0; i < 2; i++) {
        kiln_array *x = i ? stored : lazy;
        WANT_VALUES(kiln_diagonal(x, 1), KILN_I16, KILN_SHAPE(2, 2), 2, 6, 8, 12);
        WANT_VALUES(kiln_diagonal(x, -1), KILN_I16, KILN_SHAPE(2, 1), 4, 10);
        WANT_VALUES(kiln_matrix_trace(x, 0), KILN_I64, KILN_SHAPE(2), 6, 18);
        WANT_VALUES(kiln_matrix_trace(x, INT64_MIN), KILN_I64, KILN_SHAPE(2), 0, 0);
    }
    WANT_VALUES(kiln_tril(lazy, 0), KILN_I16, KILN_SHAPE(2, 2, 3), 1, 0, 0, 4, 5, 0, 7, 0, 0, 10, 11, 0);
    WANT_VALUES(kiln_triu(stored, 1), KILN_I16, KILN_SHAPE(2, 2, 3), 0, 2, 3, 0, 0, 6, 0, 8, 9, 0, 0, 12);
    kiln_array *odd = ARRAY(KILN_C64, KILN_SHAPE(2, 2), 1 + 2i, __builtin_inf(), 3, 4);
    WANT_VALUES(kiln_tril(odd, 0), KILN_C64, KILN_SHAPE(2, 2), 1 + 2i, 0, 3, 4);
    WANT_VALUES(kiln_triu(odd, INT64_MAX), KILN_C64, KILN_SHAPE(2, 2), 0, 0, 0, 0);
    kiln_array *v = ARRAY(KILN_F32, KILN_SHAPE(2), 5, 6);
    WANT_VALUES(kiln_from_diagonal(v, 1), KILN_F32, KILN_SHAPE(3, 3), 0, 5, 0, 0, 0, 6, 0, 0, 0);
    WANT_VALUES(kiln_from_diagonal(v, -1), KILN_F32, KILN_SHAPE(3, 3), 0, 0, 0, 5, 0, 0, 0, 6, 0);
    WANT_VALUES(kiln_from_diagonal(kiln_zeros(KILN_F32, KILN_SHAPE(0)), 1), KILN_F32, KILN_SHAPE(1, 1), 0);
    WANT_VALUES(kiln_eye(KILN_U8, KILN_SHAPE(2, 1, 3), 1), KILN_U8, KILN_SHAPE(2, 1, 3), 0, 1, 0, 0, 1, 0);
    WANT_VALUES(kiln_identity(KILN_C128, 2), KILN_C128, KILN_SHAPE(2, 2), 1, 0, 0, 1);
}

static void bad_arguments_are_named(void)
{
    kiln_array *a = kiln_ones(KILN_F32, KILN_SHAPE(3, 4));
    kiln_array *v = kiln_ones(KILN_F32, KILN_SHAPE(3));
    kiln_array *deep = kiln_ones(KILN_F32, KILN_SHAPE(1, 1, 1, 1, 1, 1, 1, 1));
    kiln_array *long_row = kiln_ones(KILN_F32, KILN_SHAPE(1, INT64_C(1) << 40));
    WANT_ERROR(kiln_matmul(a, kiln_ones(KILN_F32, KILN_SHAPE(5, 2))), KILN_ERROR_SHAPE,
               "(3, 4) and (5, 2) do not meet");
    WANT_ERROR(kiln_matmul(a, kiln_ones(KILN_F32, KILN_SHAPE(2, 5, 2))), KILN_ERROR_SHAPE, "do not meet");
    WANT_ERROR(
        kiln_matmul(kiln_ones(KILN_F32, KILN_SHAPE(2, 1, 1)), kiln_ones(KILN_F32, KILN_SHAPE(3, 1, 1))),
        KILN_ERROR_SHAPE, "broadcast");
    WANT_ERROR(kiln_matmul(a, kiln_ones(KILN_F32, KILN_SCALAR)), KILN_ERROR_SHAPE, "kiln_mul");
    WANT_ERROR(kiln_matmul(kiln_transpose(long_row), long_row), KILN_ERROR_MEMORY, "matmul");
    WANT_ERROR(kiln_matmul(NULL, a), KILN_ERROR_ARGUMENT, "matmul");
    WANT_ERROR(kiln_dot(deep, deep), KILN_ERROR_SHAPE, "14 dimensions");
    WANT_ERROR(kiln_tensordot(a, a, KILN_AXIS(0), KILN_ALL), KILN_ERROR_SHAPE, "one length");
    WANT_ERROR(kiln_tensordot(a, a, KILN_AXIS(2), KILN_AXIS(0)), KILN_ERROR_SHAPE, "axis 2");
    WANT_ERROR(kiln_diagonal(v, 0), KILN_ERROR_SHAPE, "two axes");
    WANT_ERROR(kiln_from_diagonal(deep, 0), KILN_ERROR_SHAPE, "9 dimensions");
    WANT_ERROR(kiln_from_diagonal(v, INT64_MIN), KILN_ERROR_MEMORY, "diagonal");
    WANT_ERROR(kiln_identity(KILN_F32, -1), KILN_ERROR_SHAPE, "negative");
}

TEST_PROGRAM(TEST(small_products_of_every_type), TEST(vectors_batches_and_empty_axes),
             TEST(a_small_product_reads_borrowed_memory_when_it_is_evaluated),
             TEST(the_library_reads_views_where_they_lie),
             TEST(the_library_takes_lazy_reversed_and_repeated_operands),
             TEST(the_library_takes_batches_and_every_type), TEST(f32_keeps_all_its_bits),
             TEST(dot_outer_and_tensordot), TEST(diagonals_and_triangles), TEST(bad_arguments_are_named))
