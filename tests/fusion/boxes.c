/* Arrays large enough for the planner to cut into boxes, to split, or to turn round in tiles, against plain
 * loops. */
#include "../harness/harness.h"

enum { ROWS = 157, COLUMNS = 301 };

static long double source_at(int64_t row, int64_t column)
{
    return (long double)(row * COLUMNS + column);
}

static kiln_array *source(kiln_dtype dtype)
{
    kiln_array *array = kiln_iota(dtype, KILN_SHAPE(ROWS, COLUMNS));
    assert_int_equal(kiln_eval(array), KILN_OK);
    return array;
}

static void want_formula(const char *label, const kiln_array *array, kiln_dtype dtype, int64_t rows,
                         int64_t columns, long double (*formula)(int64_t, int64_t))
{
    test_number *values = harness_allocate((size_t)(rows * columns), sizeof *values);
    for (int64_t i = 0; i < rows * columns; i++)
        values[i] = formula(i / columns, i % columns);
    WANT(label, array, dtype, KILN_SHAPE(rows, columns), values);
}

static long double rolled(int64_t row, int64_t column)
{
    return source_at((row + ROWS - 1) % ROWS, column) + source_at(row, (column + 100) % COLUMNS);
}

static long double padded(int64_t row, int64_t column)
{
    int64_t r = ROWS + 4 - row - 2, c = column - 40;
    return r >= 0 && r < ROWS && c >= 0 && c < COLUMNS ? source_at(r, c) : -1;
}

static long double joined(int64_t row, int64_t column)
{
    return column < COLUMNS ? -source_at(row, column) - 1 : source_at(row, 2 * (column - COLUMNS));
}

static void edges(void)
{
    kiln_array *x = source(KILN_I32);
    want_formula(HERE, kiln_add(kiln_roll(x, 1, 0), kiln_roll(x, -100, 1)), KILN_I32, ROWS, COLUMNS, rolled);
    kiln_array *framed = kiln_pad_constant(x, KILN_SHAPE(2, 40), KILN_SHAPE(3, 1), -1);
    want_formula(HERE, kiln_flip(framed, KILN_AXIS(0)), KILN_I32, ROWS + 5, COLUMNS + 41, padded);
    kiln_array *even = kiln_slice(x, KILN_INDEX(KILN_WHOLE, KILN_STEP(0, KILN_OPEN, 2)));
    want_formula(HERE, kiln_concatenate(KILN_ARRAYS(kiln_bitwise_invert(x), even), 1), KILN_I32, ROWS,
                 COLUMNS + (COLUMNS + 1) / 2, joined);
}

/* The column that a place of a padded row repeats, or -1 for a zero. */
static int64_t padded_column(kiln_pad_mode mode, int64_t place)
{
    bool before = place < 0;
    if (!before && place < COLUMNS)
        return place;
    const int64_t columns[] = {[KILN_PAD_ZERO] = -1,
                               [KILN_PAD_EDGE] = before ? 0 : COLUMNS - 1,
                               [KILN_PAD_WRAP] = before ? place + COLUMNS : place - COLUMNS,
                               [KILN_PAD_SYMMETRIC] = (before ? 0 : 2 * COLUMNS) - 1 - place,
                               [KILN_PAD_REFLECT] = (before ? 0 : 2 * COLUMNS - 2) - place};
    return columns[mode];
}

/* Too small for boxes, or along a sweep, so the kernel itself finds the stretches between the edges. */
static void want_stretches(kiln_pad_mode mode, kiln_dtype dtype, int64_t before, int64_t after, int64_t shift)
{
    enum { FEW_ROWS = 21 };
    int64_t width = before + COLUMNS + after;
    test_number *all = harness_allocate((size_t)(FEW_ROWS * width), sizeof *all);
    test_number *across = harness_allocate(FEW_ROWS, sizeof *across);
    test_number *down = harness_allocate((size_t)width, sizeof *down);
    for (int64_t i = 0; i < FEW_ROWS * width; i++) {
        int64_t row = i / width, column = padded_column(mode, i % width - before);
        all[i] = (column < 0 ? 0 : source_at(row, column)) + (i % width + width - shift) % width;
        across[row] += all[i] * (i % width % 3);
        down[i % width] += all[i];
    }
    kiln_array *x = kiln_slice(source(dtype), KILN_INDEX(KILN_UNTIL(FEW_ROWS)));
    kiln_array *ramp = kiln_iota(dtype, KILN_SHAPE(width)), *weights = kiln_remainder(ramp, 3);
    assert_int_equal(kiln_eval(ramp, weights), KILN_OK);
    for (int use = 0; use < 3; use++) {
        kiln_array *sum = kiln_add(kiln_pad(x, KILN_SHAPE(0, before), KILN_SHAPE(0, after), mode),
                                   kiln_roll(ramp, shift, 0));
        const char *label = harness_format("mode %d, %d before, use %d", mode, (int)before, use);
        if (use == 0)
            WANT(label, sum, dtype, KILN_SHAPE(FEW_ROWS, width), all);
        else if (use == 1)
            WANT(label, kiln_sum(kiln_mul(sum, weights), KILN_AXIS(1)), dtype, KILN_SHAPE(FEW_ROWS), across);
        else
            WANT(label, kiln_sum(sum, KILN_AXIS(0)), dtype, KILN_SHAPE(width), down);
        want_flush();
    }
}

static void stretches_between_edges(void)
{
    for (kiln_pad_mode mode = KILN_PAD_ZERO; mode <= KILN_PAD_REFLECT; mode++) {
        if (!harness_sampled(mode, 3))
            continue;
        kiln_dtype dtype = mode % 2 ? KILN_F64 : KILN_F32;
        want_stretches(mode, dtype, 1, 2, 1);
        want_stretches(mode, dtype, 64, 19, 192);
        want_stretches(mode, dtype, 37, 100, 435);
    }
}

static long double turned(int64_t row, int64_t column)
{
    return source_at(column, row) + 1; /* NOLINT(readability-suspicious-call-argument) */
}

static void transposes(void)
{
    want_formula(HERE, in_rows(kiln_add(kiln_transpose(source(KILN_F32)), 1)), KILN_F32, COLUMNS, ROWS,
                 turned);
    want_flush();
    want_formula(HERE, in_rows(kiln_add(kiln_transpose(source(KILN_I64)), 1)), KILN_I64, COLUMNS, ROWS,
                 turned);
}

/* The source twice over, with each interior element replaced by the sum of those above and to the right. */
static long double relaxed(int64_t row, int64_t column)
{
    if (row == 0 || row == 2 * ROWS - 1 || column < 2 || column == COLUMNS - 1)
        return source_at(row, column);
    return source_at(row - 1, column) + source_at(row, column + 1);
}

static void updating_an_interior_is_one_pass(void)
{
    kiln_array *u = kiln_iota(KILN_I32, KILN_SHAPE(2 * (int64_t)ROWS, COLUMNS));
    assert_int_equal(kiln_eval(u), KILN_OK);
    kiln_subscript rows = KILN_RANGE(1, -1), columns = KILN_RANGE(2, -1);
    uint64_t before = kiln_get_counters().bytes_stored;
    kiln_update(&u, KILN_INDEX(rows, columns),
                kiln_add(kiln_slice(u, KILN_INDEX(KILN_UNTIL(-2), columns)),
                         kiln_slice(u, KILN_INDEX(rows, KILN_FROM(3)))));
    assert_int_equal(kiln_eval(u), KILN_OK);
    assert_int_equal(kiln_get_counters().bytes_stored - before, sizeof(int32_t) * 2 * ROWS * COLUMNS);
    want_formula(HERE, u, KILN_I32, 2 * (int64_t)ROWS, COLUMNS, relaxed);
}

static long double enlarged(int64_t row, int64_t column)
{
    return source_at(row / 2, column / 3) - source_at(row % 2, column % 7);
}

static long double enlarged_alike(int64_t row, int64_t column)
{
    return source_at(row / 2, column / 3) - source_at(row % 2, column % 3);
}

static long double flattened(int64_t row, int64_t column)
{
    int64_t position = row * COLUMNS + column;
    return source_at(position % ROWS, position / ROWS) + source_at(row, column);
}

static long double unaligned(int64_t row, int64_t column)
{
    return source_at((row + 1) / 2, (column + 4) % 7);
}

static void repeats_and_tiles_fuse(void)
{
    kiln_array *x = source(KILN_I32), *corner = kiln_slice(x, KILN_INDEX(KILN_UNTIL(2), KILN_UNTIL(7)));
    kiln_array *large = kiln_repeat(kiln_repeat(x, 2, 0), 3, 1);
    kiln_array *difference =
        kiln_sub(large, kiln_tile(kiln_slice(corner, KILN_INDEX(KILN_WHOLE, KILN_UNTIL(3))),
                                  KILN_SHAPE(ROWS, COLUMNS)));
    uint64_t before = kiln_get_counters().bytes_stored;
    assert_int_equal(kiln_eval(difference), KILN_OK);
    assert_int_equal(kiln_get_counters().bytes_stored - before, sizeof(int32_t) * 6 * ROWS * COLUMNS);
    want_formula(HERE, difference, KILN_I32, 2 * (int64_t)ROWS, 3 * (int64_t)COLUMNS, enlarged_alike);

    /* No split of the axes avoids every division in these. */
    want_formula(HERE, kiln_sub(large, kiln_tile(corner, KILN_SHAPE(ROWS, 3 * COLUMNS / 7))), KILN_I32,
                 2 * (int64_t)ROWS, 3 * (int64_t)COLUMNS, enlarged);
    kiln_array *across = kiln_reshape(kiln_transpose(x), KILN_SHAPE(ROWS, COLUMNS));
    want_formula(HERE, kiln_add(across, x), KILN_I32, ROWS, COLUMNS, flattened);
    kiln_array *strip = kiln_repeat(kiln_slice(x, KILN_INDEX(KILN_WHOLE, KILN_UNTIL(7))), 2, 0);
    want_formula(
        HERE,
        kiln_slice(kiln_tile(strip, KILN_SHAPE(1, 5)), KILN_INDEX(KILN_RANGE(1, 21), KILN_RANGE(4, 32))),
        KILN_I32, 20, 28, unaligned);
}

TEST_PROGRAM(TEST(updating_an_interior_is_one_pass), TEST(repeats_and_tiles_fuse), TEST(edges),
             TEST(stretches_between_edges), TEST(transposes))
