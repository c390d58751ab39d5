/* Kernels large enough to do several rows, or several vectors, at a time, against plain loops. */
#include "../harness/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Rows that four does not divide, and runs that end in whole and partial vectors. */
enum { ROWS = 131, COLUMNS = 1077, TAPS = 3 };

static int64_t source_at(int64_t row, int64_t column)
{
    return (row * 31 + column * 17) % 101 - 50;
}

static int64_t weight_at(int64_t tap)
{
    return tap * tap - 7;
}

static test_number *numbers(int64_t count)
{
    return harness_allocate((size_t)count, sizeof(test_number));
}

static kiln_array *source(kiln_dtype dtype)
{
    test_number *values = numbers((int64_t)ROWS * COLUMNS);
    for (int64_t i = 0; i < (int64_t)ROWS * COLUMNS; i++)
        values[i] = source_at(i / COLUMNS, i % COLUMNS);
    return array_of(dtype, KILN_SHAPE(ROWS, COLUMNS), values);
}

/* Each case takes a driver seconds to build, so only the CPU plugin runs them all. */
static bool is_left_out(size_t index, size_t period)
{
    return strcmp(kiln_device_backend(kiln_get_device()), "cpu") != 0 && !harness_sampled(index, period);
}

/* The weighted windows whose corners start `lead` before the source, with zeros outside it. */
static test_number *windows(int64_t rows, int64_t columns, int64_t lead)
{
    test_number *sums = numbers(rows * columns);
    for (int64_t i = 0; i < rows * columns; i++)
        for (int64_t tap = 0; tap < (int64_t)TAPS * TAPS; tap++) {
            int64_t row = i / columns + tap / TAPS - lead, column = i % columns + tap % TAPS - lead;
            if (row >= 0 && row < ROWS && column >= 0 && column < COLUMNS)
                sums[i] += source_at(row, column) * weight_at(tap);
        }
    return sums;
}

static void a_stencil_of_slices(void)
{
    kiln_array *x = source(KILN_I32), *sum = kiln_zeros(KILN_I32, KILN_SCALAR);
    const int64_t rows = ROWS - TAPS + 1, columns = COLUMNS - TAPS + 1;
    for (int tap = 0; tap < TAPS * TAPS; tap++) {
        kiln_index window = KILN_INDEX(KILN_RANGE(tap / TAPS, tap / TAPS + rows),
                                       KILN_RANGE(tap % TAPS, tap % TAPS + columns));
        sum = kiln_add(sum, kiln_mul(kiln_slice(x, window), weight_at(tap)));
    }
    WANT(HERE, sum, KILN_I32, KILN_SHAPE(rows, columns), windows(rows, columns, 0));
}

/* Three loads lie alike, so runs line up with them, and those just beside the middle one are shifted from it.
 */
static void a_cross_of_slices(void)
{
    enum { WIDE = 1072, REACH = 2 };
    const int64_t arms[][2] = {{0, 0}, {-1, 0}, {1, 0}, {0, -2}, {0, -1}, {0, 2}};
    const int64_t rows = ROWS - 2 * REACH, columns = WIDE - 2 * REACH;
    for (kiln_dtype dtype = KILN_F32; dtype <= KILN_F64; dtype++) {
        kiln_array *x = kiln_slice(source(dtype), KILN_INDEX(KILN_FROM(0), KILN_UNTIL(WIDE)));
        kiln_array *sum = kiln_zeros(dtype, KILN_SCALAR);
        test_number *values = numbers(rows * columns);
        x = kiln_contiguous(x);
        assert_int_equal(kiln_eval(x), KILN_OK);
        for (size_t arm = 0; arm < COUNT_OF(arms); arm++) {
            const int64_t top = REACH + arms[arm][0], left = REACH + arms[arm][1];
            kiln_index window = KILN_INDEX(KILN_RANGE(top, top + rows), KILN_RANGE(left, left + columns));
            sum = kiln_add(kiln_mul(sum, 3), kiln_slice(x, window));
            for (int64_t i = 0; i < rows * columns; i++)
                values[i] = values[i] * 3 + source_at(i / columns + top, i % columns + left);
        }
        WANT(HERE, sum, dtype, KILN_SHAPE(rows, columns), values);
    }
}

static void a_filter_with_edges(void)
{
    test_number weights[TAPS * TAPS];
    for (int tap = 0; tap < TAPS * TAPS; tap++)
        weights[tap] = weight_at(tap);
    kiln_array *filter = array_of(KILN_F32, KILN_SHAPE(TAPS, TAPS), weights);
    WANT(HERE, kiln_correlate(source(KILN_F32), filter, KILN_CONVOLVE_SAME), KILN_F32,
         KILN_SHAPE(ROWS, COLUMNS), windows(ROWS, COLUMNS, 1));
}

/* One plan must not serve slices that lie differently, or that only happen to in one call. */
static void slices_at_changing_distances(void)
{
    kiln_array *x = source(KILN_I32), *other = kiln_negative(x);
    assert_int_equal(kiln_eval(other), KILN_OK);
    const int64_t rows = ROWS - 8;
    for (int64_t shift = 0; shift <= 8; shift += 2) {
        bool apart = shift == 4;
        test_number *values = numbers(rows * COLUMNS);
        for (int64_t i = 0; i < rows * COLUMNS; i++)
            values[i] = source_at(i / COLUMNS + shift, i % COLUMNS) * (apart ? -1 : 1) -
                        source_at(i / COLUMNS + 1, i % COLUMNS);
        WANT(HERE,
             kiln_sub(kiln_slice(apart ? other : x, KILN_INDEX(KILN_RANGE(shift, shift + rows))),
                      kiln_slice(x, KILN_INDEX(KILN_RANGE(1, 1 + rows)))),
             KILN_I32, KILN_SHAPE(rows, COLUMNS), values);
        want_flush();
    }
}

/* Each row meets the same costly vector, in a sum and in a search. */
static void rows_that_share_a_vector(void)
{
    kiln_array *x = source(KILN_I32);
    kiln_array *terms = kiln_mul(x, kiln_square(kiln_add(kiln_slice(x, KILN_INDEX(0)), 3)));
    test_number *sums = numbers(ROWS), *places = numbers(ROWS);
    for (int64_t row = 0; row < ROWS; row++)
        for (int64_t column = 0, best = INT64_MIN; column < COLUMNS; column++) {
            int64_t factor = source_at(0, column) + 3, term = source_at(row, column) * factor * factor;
            sums[row] += term;
            places[row] = term > best ? column : places[row];
            best = term > best ? term : best;
        }
    WANT(HERE, kiln_sum(terms, KILN_AXIS(1)), KILN_I64, KILN_SHAPE(ROWS), sums);
    want_flush();
    WANT(HERE, kiln_argmax(terms, KILN_AXIS(1)), KILN_I64, KILN_SHAPE(ROWS), places);
}

/* Long columns are summed in parts: here exactly four of them, and then many with a short one last. */
static void parts_of_columns(void)
{
    enum { WIDTH = 8 };
    static const int64_t lengths[] = {1024, 8817};
    for (size_t l = 0; l < COUNT_OF(lengths); l++) {
        const int64_t length = lengths[l], batches = (int64_t)ROWS * COLUMNS / (length * WIDTH);
        test_number *sums = numbers(batches * WIDTH);
        for (int64_t i = 0; i < batches * length * WIDTH; i++)
            sums[i / (length * WIDTH) * WIDTH + i % WIDTH] += source_at(i / COLUMNS, i % COLUMNS);
        kiln_array *flat =
            kiln_slice(kiln_flatten(source(KILN_F32)), KILN_INDEX(KILN_UNTIL(batches * length * WIDTH)));
        WANT(HERE, kiln_sum(kiln_reshape(flat, KILN_SHAPE(batches, length, WIDTH)), KILN_AXIS(1)), KILN_F32,
             KILN_SHAPE(batches, WIDTH), sums);
    }
}

/* The source's rows become the channels of a result, each with its own weight. */
static void channels(void)
{
    static const kiln_dtype types[] = {KILN_F32, KILN_I16, KILN_F64, KILN_C64};
    for (size_t t = 0; t < COUNT_OF(types); t++)
        for (int64_t count = 2; count <= 9; count++) {
            if (!harness_sampled(t + (size_t)count, 4))
                continue;
            const int64_t length = (int64_t)ROWS * COLUMNS / count;
            test_number *values = numbers(length * count), *weights = numbers(count);
            for (int64_t i = 0; i < length * count; i++) {
                int64_t from = i % count * length + i / count;
                weights[i % count] = weight_at(i % count);
                values[i] = source_at(from / COLUMNS, from % COLUMNS) + weights[i % count];
            }
            kiln_array *flat =
                kiln_slice(kiln_flatten(source(types[t])), KILN_INDEX(KILN_UNTIL(length * count)));
            kiln_array *planes = kiln_reshape(flat, KILN_SHAPE(count, length));
            WANT(harness_format("%d channels of %s", (int)count, kiln_dtype_name(types[t])),
                 in_rows(kiln_add(kiln_transpose(planes), array_of(types[t], KILN_SHAPE(count), weights))),
                 types[t], KILN_SHAPE(length, count), values);
        }
}

/* Long enough that vectors go abreast, with two results stored as the parts of one. */
static void a_long_chain(void)
{
    enum { LINKS = 24 };
    kiln_array *x = source(KILN_F32), *y = x;
    for (int link = 0; link < LINKS; link++)
        y = kiln_sub(link, y);
    test_number *values = numbers((int64_t)ROWS * COLUMNS);
    for (int64_t i = 0; i < (int64_t)ROWS * COLUMNS; i++) {
        __real__ values[i] = source_at(i / COLUMNS, i % COLUMNS) + LINKS / 2.0L;
        __imag__ values[i] = source_at(i / COLUMNS, i % COLUMNS);
    }
    WANT(HERE, kiln_complex(y, x), KILN_C64, KILN_SHAPE(ROWS, COLUMNS), values);
}

/* The passes run together, each on its own row. The second keeps its root for the third. */
static void passes_a_row_apart(void)
{
    const kiln_axes along = KILN_KEEP(KILN_AXIS(1));
    kiln_array *x = kiln_mul(source(KILN_F32), kiln_iota(KILN_F32, KILN_SHAPE(ROWS, 1)));
    assert_int_equal(kiln_eval(x), KILN_OK);
    kiln_array *top = kiln_max(x, along), *gaps = kiln_floor(kiln_sqrt(kiln_sub(top, x)));
    kiln_array *root = kiln_sqrt(kiln_square(gaps)), *total = kiln_sum(root, along);
    kiln_array *shifted = kiln_sub(kiln_sub(root, total), top);
    assert_int_equal(kiln_eval(shifted, total), KILN_OK);
    test_number *values = numbers((int64_t)ROWS * COLUMNS), *totals = numbers(ROWS);
    for (int64_t row = 0; row < ROWS; row++) {
        test_number *line = values + row * COLUMNS;
        for (int64_t column = 0; column < COLUMNS; column++) {
            line[column] = floor(sqrt((double)((50 - source_at(row, column)) * row)));
            totals[row] += line[column];
        }
        for (int64_t column = 0; column < COLUMNS; column++)
            line[column] -= totals[row] + 50 * row;
    }
    WANT(HERE, total, KILN_F32, KILN_SHAPE(ROWS, 1), totals);
    WANT(HERE, shifted, KILN_F32, KILN_SHAPE(ROWS, COLUMNS), values);
}

/* Odd and even numbers of squares, with rows that do and do not start on whole vectors. */
static void an_array_read_both_ways(void)
{
    const int64_t sides[] = {17, 131, 375, 400};
    for (size_t i = 0; i < 2 * COUNT_OF(sides); i++) {
        if (is_left_out(i, 4))
            continue;
        const int64_t side = sides[i / 2];
        kiln_dtype dtype = i % 2 ? KILN_I64 : KILN_F32;
        kiln_array *x = kiln_cast(kiln_iota(KILN_I32, KILN_SHAPE(side * side)), dtype);
        assert_int_equal(kiln_eval(x), KILN_OK);
        x = kiln_reshape(x, KILN_SHAPE(side, side));
        x = kiln_sub(kiln_mul(x, 3), kiln_transpose(x));
        assert_int_equal(kiln_eval(x), KILN_OK);
        test_number *values = numbers(side * side);
        for (int64_t row = 0; row < side; row++)
            for (int64_t column = 0; column < side; column++)
                values[row * side + column] = 3 * (row * side + column) - (column * side + row);
        WANT(harness_format("side %d of %s", (int)side, kiln_dtype_name(dtype)), x, dtype,
             KILN_SHAPE(side, side), values);
        want_flush();
    }
}

/* Rows of under one square and of several, with gaps between them, and a last vector that has few rows. */
static void short_rows_turned_round(void)
{
    const int64_t lengths[] = {7, 13, 37};
    for (size_t i = 0; i < 2 * COUNT_OF(lengths); i++) {
        if (is_left_out(i, 6))
            continue;
        const int64_t length = lengths[i / 2];
        kiln_dtype dtype = i % 2 ? KILN_F64 : KILN_F32;
        kiln_array *x = kiln_slice(source(dtype), KILN_INDEX(KILN_FROM(0), KILN_RANGE(2, 2 + length)));
        kiln_array *size = kiln_sqrt(kiln_square(x)), *places = kiln_argmax(x, KILN_AXIS(1));
        kiln_array *gaps = kiln_sub(size, kiln_max(size, KILN_KEEP(KILN_AXIS(1))));
        assert_int_equal(kiln_eval(gaps, places), KILN_OK);
        test_number *values = numbers(ROWS * length), *found = numbers(ROWS);
        for (int64_t row = 0; row < ROWS; row++) {
            int64_t best = 0, largest = 0;
            for (int64_t at = 0; at < length; at++) {
                best = source_at(row, at + 2) > source_at(row, best + 2) ? at : best;
                largest = llabs(source_at(row, at + 2)) > largest ? llabs(source_at(row, at + 2)) : largest;
            }
            found[row] = best;
            for (int64_t at = 0; at < length; at++)
                values[row * length + at] = llabs(source_at(row, at + 2)) - largest;
        }
        const char *name = harness_format("rows of %d %s", (int)length, kiln_dtype_name(dtype));
        WANT(name, gaps, dtype, KILN_SHAPE(ROWS, length), values);
        WANT(name, places, KILN_I64, KILN_SHAPE(ROWS), found);
    }
}

/* The lanes run down a border, where two taps of a row read the same element. */
static void a_border_that_repeats_the_edge(void)
{
    kiln_array *padded = kiln_pad(source(KILN_I32), KILN_SHAPE(0, 1), KILN_SHAPE(0, 1), KILN_PAD_EDGE);
    kiln_array *sum = kiln_full(0, KILN_I32, KILN_SCALAR);
    test_number *values = numbers((int64_t)ROWS * COLUMNS);
    for (int64_t tap = 0; tap < TAPS; tap++) {
        kiln_array *part = kiln_slice(padded, KILN_INDEX(KILN_WHOLE, KILN_RANGE(tap, tap + COLUMNS)));
        sum = kiln_add(sum, kiln_mul(part, weight_at(tap)));
        for (int64_t i = 0; i < (int64_t)ROWS * COLUMNS; i++) {
            int64_t column = i % COLUMNS + tap - 1;
            column += (column < 0) - (column == COLUMNS);
            values[i] += source_at(i / COLUMNS, column) * weight_at(tap);
        }
    }
    WANT(HERE, sum, KILN_I32, KILN_SHAPE(ROWS, COLUMNS), values);
}

/* The terms of a distance are written out, and each reads its own element of the same rows. */
static void the_nearest_of_some_rows(void)
{
    enum { LENGTH = 19, FIRST = 3, CENTRES = 9 };
    kiln_array *x = kiln_slice(source(KILN_F32), KILN_INDEX(KILN_FROM(0), KILN_UNTIL(LENGTH)));
    kiln_array *centres = kiln_slice(x, KILN_INDEX(KILN_RANGE(FIRST, FIRST + CENTRES)));
    kiln_array *distances = kiln_sum(kiln_abs(kiln_sub(kiln_expand_dims(x, 1), centres)), KILN_AXIS(2));
    kiln_array *nearest = kiln_argmin(distances, KILN_AXIS(1));
    assert_int_equal(kiln_eval(nearest), KILN_OK);
    test_number *found = numbers(ROWS);
    for (int64_t row = 0; row < ROWS; row++)
        for (int64_t centre = 0, least = INT64_MAX; centre < CENTRES; centre++) {
            int64_t distance = 0;
            for (int64_t at = 0; at < LENGTH; at++)
                distance += llabs(source_at(row, at) - source_at(FIRST + centre, at));
            found[row] = distance < least ? centre : found[row];
            least = distance < least ? distance : least;
        }
    WANT(HERE, nearest, KILN_I64, KILN_SHAPE(ROWS), found);
}

TEST_PROGRAM(TEST(a_stencil_of_slices), TEST(a_cross_of_slices), TEST(a_filter_with_edges),
             TEST(slices_at_changing_distances), TEST(rows_that_share_a_vector), TEST(parts_of_columns),
             TEST(channels), TEST(a_long_chain), TEST(passes_a_row_apart), TEST(an_array_read_both_ways),
             TEST(short_rows_turned_round), TEST(a_border_that_repeats_the_edge),
             TEST(the_nearest_of_some_rows))
