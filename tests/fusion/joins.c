/* Stacks and concatenations of computed pieces: their values, and that the pieces are not stored on the way.
 */
#include "../harness/harness.h"

#include <math.h>
#include <string.h>

enum { LENGTH = 2503, MOST_PIECES = 17 };

static kiln_array *counting(kiln_dtype dtype, kiln_shape shape)
{
    return kiln_contiguous(kiln_iota(dtype, shape));
}

static uint64_t bytes_to_evaluate(const kiln_array *array, kiln_counters since)
{
    assert_int_equal(kiln_eval(array), KILN_OK);
    return kiln_get_counters().bytes_stored - since.bytes_stored;
}

/* Piece k is k + x^2 mod 1009, and all share the remainder. */
static void want_stack(kiln_dtype dtype, int count, int axis)
{
    kiln_array *x = counting(KILN_I32, KILN_SHAPE(LENGTH));
    kiln_array *shared = kiln_cast(kiln_remainder(kiln_mul(x, x), 1009), dtype);
    const kiln_array *pieces[MOST_PIECES];
    test_number *values = harness_allocate((size_t)count * LENGTH, sizeof *values);
    for (int k = 0; k < count; k++) {
        pieces[k] = kiln_add(shared, k);
        for (int i = 0; i < LENGTH; i++)
            values[axis ? i * count + k : k * LENGTH + i] = k + i * i % 1009;
    }
    kiln_counters before = kiln_get_counters();
    kiln_array *stack = kiln_stack((size_t)count, pieces, axis);
    if (count < MOST_PIECES) {
        assert_int_equal(bytes_to_evaluate(stack, before), (size_t)count * LENGTH * kiln_dtype_size(dtype));
        assert_int_equal(kiln_get_counters().launches - before.launches, 1);
    }
    WANT(harness_format("%d of %s along %d", count, kiln_dtype_name(dtype), axis), stack, dtype,
         axis ? KILN_SHAPE(LENGTH, count) : KILN_SHAPE(count, LENGTH), values);
}

static void a_short_stack_is_one_kernel(void)
{
    static const kiln_dtype types[] = {KILN_F32, KILN_I64, KILN_I16, KILN_C64};
    for (int count = 2; count <= MOST_PIECES; count++)
        for (size_t t = 0; t < COUNT_OF(types); t++)
            if (harness_sampled(t + (size_t)count, 8))
                want_stack(types[t], count, count != 4 && (count + (int)t) % 3 != 0);
}

/* Homogeneous coordinates: a column of ones beside three others, scaled, and put into every second row. */
static void short_rows_of_unlike_pieces(void)
{
    kiln_array *points = counting(KILN_I32, KILN_SHAPE(LENGTH, 3));
    kiln_array *ones = kiln_full(1, KILN_I32, KILN_SHAPE(LENGTH, 1));
    kiln_array *rows = kiln_mul(kiln_concatenate(KILN_ARRAYS(ones, kiln_negative(points)), 1), 2);
    test_number *values = harness_allocate((size_t)LENGTH * 8, sizeof *values);
    for (int i = 0; i < LENGTH; i++)
        for (int c = 0; c < 4; c++)
            values[8 * i + c] = c == 0 ? 2 : -2 * (3 * i + c - 1);
    kiln_array *blank = kiln_full(0, KILN_I32, KILN_SHAPE(2 * (int64_t)LENGTH, 4));
    WANT(HERE, kiln_set(blank, KILN_INDEX(KILN_STEP(0, KILN_OPEN, 2)), rows), KILN_I32,
         KILN_SHAPE(2 * (int64_t)LENGTH, 4), values);
}

/* Rows that are longer than a pixel's channels, written into the middle of wider ones whose ends must stay.
 */
static void want_labelled_rows(kiln_dtype dtype, int64_t labels, int64_t features)
{
    int64_t row = labels + features + 2;
    kiln_array *joined =
        kiln_concatenate(KILN_ARRAYS(counting(dtype, KILN_SHAPE(LENGTH, labels)),
                                     kiln_negative(counting(dtype, KILN_SHAPE(LENGTH, features)))),
                         1);
    kiln_array *table = kiln_contiguous(kiln_full(7, dtype, KILN_SHAPE(LENGTH, row)));
    test_number *values = harness_allocate((size_t)(LENGTH * row), sizeof *values);
    for (int64_t i = 0; i < LENGTH; i++)
        for (int64_t c = -1; c < row - 1; c++)
            values[i * row + c + 1] = c < 0 || c == row - 2 ? 7
                                      : c < labels          ? i * labels + c
                                                            : labels - c - i * features;
    WANT(harness_format("%d and %d of %s", (int)labels, (int)features, kiln_dtype_name(dtype)),
         kiln_set(table, KILN_INDEX(KILN_WHOLE, KILN_RANGE(1, -1)), joined), dtype, KILN_SHAPE(LENGTH, row),
         values);
}

static void rows_of_up_to_sixteen(void)
{
    want_labelled_rows(KILN_I32, 1, 12);
    want_labelled_rows(KILN_I64, 3, 7);
    want_labelled_rows(KILN_I32, 7, 9);
    want_labelled_rows(KILN_I16, 4, 5);
}

/* Each row moves on by one piece, whose sign changes, and is added to itself. With two pieces that is the
 * turn of rotary embeddings. */
static void want_turned_rows(kiln_dtype dtype, int count, int64_t piece)
{
    int64_t row = count * piece, rows = 20000 / row + 1;
    kiln_array *x = kiln_cast(counting(KILN_I32, KILN_SHAPE(rows, row)), dtype);
    assert_int_equal(kiln_eval(x), KILN_OK);
    const kiln_array *pieces[MOST_PIECES] = {
        kiln_negative(kiln_slice(x, KILN_INDEX(KILN_WHOLE, KILN_FROM(-piece))))};
    for (int k = 1; k < count; k++)
        pieces[k] = kiln_slice(x, KILN_INDEX(KILN_WHOLE, KILN_RANGE((k - 1) * piece, k * piece)));
    test_number *values = harness_allocate((size_t)(rows * row), sizeof *values);
    for (int64_t i = 0; i < rows * row; i++)
        values[i] = i % row < piece ? piece - row : 2 * i - piece;
    kiln_counters before = kiln_get_counters();
    kiln_array *turned = kiln_add(x, kiln_concatenate((size_t)count, pieces, 1));
    assert_int_equal(kiln_eval(turned), KILN_OK);
    assert_int_equal(kiln_get_counters().launches - before.launches, 1);
    WANT(harness_format("%d of %d %s", count, (int)piece, kiln_dtype_name(dtype)), turned, dtype,
         KILN_SHAPE(rows, row), values);
}

static void like_pieces_are_one_kernel(void)
{
    want_turned_rows(KILN_F32, 2, 32);
    want_turned_rows(KILN_I64, 3, 7);
    want_turned_rows(KILN_C64, 2, 5);
    want_turned_rows(KILN_I32, 4, 5003);
}

static void a_cpu_computes_long_pieces_in_place(void)
{
    enum { PIECE = 20011, PIECES = 3 };
    kiln_array *x = counting(KILN_F32, KILN_SHAPE(PIECE));
    const kiln_array *pieces[PIECES];
    test_number *values = harness_allocate((size_t)PIECES * PIECE, sizeof *values);
    for (int k = 0; k < PIECES; k++) {
        pieces[k] = kiln_log(kiln_sqrt(kiln_add(x, 9 + k)));
        for (int i = 0; i < PIECE; i++)
            values[k * PIECE + i] = logl(sqrtl(i + 9 + k));
    }
    kiln_array *all = kiln_concatenate(PIECES, pieces, 0);
    uint64_t stored = bytes_to_evaluate(all, kiln_get_counters());
    if (strcmp(kiln_device_backend(kiln_device_of(x)), "cpu") == 0)
        assert_int_equal(stored, sizeof(float[PIECES][PIECE]));
    WANT(HERE, all, KILN_F32, KILN_SHAPE((int64_t)PIECES * PIECE), values, .ulps = 6);
}

/* A broadcast stays lazy for longest, and these are together more than one evaluation takes. */
static void pieces_with_long_graphs(void)
{
    enum { SIDE = 30, PIECES = 8, NEGATIONS = 1101 };
    kiln_array *column = counting(KILN_I32, KILN_SHAPE(SIDE, 1)), *row = counting(KILN_I32, KILN_SHAPE(SIDE));
    if (!harness_full() && strcmp(kiln_device_backend(kiln_device_of(row)), "cpu") != 0)
        return; /* a driver takes many seconds to build them */
    const kiln_array *pieces[PIECES];
    test_number *values = harness_allocate((size_t)SIDE * SIDE * PIECES, sizeof *values);
    for (int k = 0; k < PIECES; k++) {
        pieces[k] = kiln_add(kiln_mul(column, k), row);
        for (int turn = 0; turn < NEGATIONS; turn++)
            pieces[k] = kiln_negative(pieces[k]);
        for (int i = 0; i < SIDE; i++)
            for (int j = 0; j < SIDE; j++)
                values[(i * SIDE + j) * PIECES + k] = -(i * k + j);
    }
    WANT(HERE, kiln_stack(PIECES, pieces, -1), KILN_I32, KILN_SHAPE(SIDE, SIDE, PIECES), values);
}

TEST_PROGRAM(TEST(a_short_stack_is_one_kernel), TEST(short_rows_of_unlike_pieces),
             TEST(rows_of_up_to_sixteen), TEST(like_pieces_are_one_kernel),
             TEST(a_cpu_computes_long_pieces_in_place), TEST(pieces_with_long_graphs))
