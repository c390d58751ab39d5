/* Products and copies of matrices so small that a library's call, or an evaluation, would cost more than the
 * work. Part of product_loops.c, for one type. The last vector along a side overlaps the one before, since a
 * masked access can stall on whatever lies beside a small buffer. */

/* `rows` rows of the result from `row` on, and a vector of its columns or just one. */
INLINE void FN(multiply_rows)(const kiln_small_product *job, i64 row, const i32 rows, i64 column,
                              const i32 lanes, i64 b_across)
{
    const T *a = (const T *)job->a + row * job->a_down, *b = (const T *)job->b + column * b_across;
    const i64 pitch = job->columns;
    T *to = (T *)job->result + row * pitch + column;
    V sums[SMALL_TILE_ROWS];
    UNROLLED for (i32 i = 0; i < rows; i++) sums[i] = K(0);
    for (i64 left = job->depth; left > 0; left--, a += job->a_across, b += job->b_down) {
        const V terms = lanes == 1 ? K(*b) : b_across == 1 ? FN(load)(b) : FN(load_apart)(b, b_across);
        UNROLLED for (i32 i = 0; i < rows; i++) sums[i] =
            FN(multiply_add)(terms, K(a[i * job->a_down]), sums[i]);
    }
    UNROLLED for (i32 i = 0; i < rows; i++, to += pitch) __builtin_memcpy(to, &sums[i], lanes * sizeof(T));
}

INLINE void FN(multiply_columns)(const kiln_small_product *job, const i32 lanes, i64 b_across)
{
    for (i64 next = 0; next < job->columns; next += lanes) {
        i64 row = 0, column = LEAST(next, job->columns - lanes);
        for (; job->rows - row >= SMALL_TILE_ROWS; row += SMALL_TILE_ROWS)
            FN(multiply_rows)(job, row, SMALL_TILE_ROWS, column, lanes, b_across);
        for (; job->rows - row >= 3; row += 3)
            FN(multiply_rows)(job, row, 3, column, lanes, b_across);
        for (; row < job->rows; row++)
            FN(multiply_rows)(job, row, 1, column, lanes, b_across);
    }
}

SELDOM void FN(multiply_awkward)(const kiln_small_product *job)
{
    if (VECTOR_BYTES == 16 && job->columns < LANES)
        FN(multiply_columns)(job, 1, job->b_across);
    else
        FN(multiply_columns)(job, LANES, job->b_across);
}

static void FN(multiply_small)(const kiln_small_product *job)
{
    if (job->b_across == 1 && job->columns >= LANES)
        FN(multiply_columns)(job, LANES, 1);
    else
        FN(multiply_awkward)(job);
}

/* The square that starts at element `first` of line `line`. */
INLINE void FN(copy_square)(const kiln_small_copy *job, i64 line, i64 first)
{
    const T *from = (const T *)job->from + line * job->apart + first * job->step;
    /* How far each element of its first line is into the part that is kept. */
    const i32 sign = job->part == KILN_FROM_DIAGONAL ? 1 : -1;
    const VEC(ST) inside = (RAMP(ST) + (ST)(first - line)) * sign;
    V square[LANES];
    if (job->part != KILN_WHOLE_LINES && (first - line) * sign <= -LANES) {
        UNROLLED for (i32 i = 0; i < LANES; i++) square[i] = K(0);
    } else {
        FN(load_square)(square, from, job->step == 1 ? job->apart : job->step);
        if (job->step != 1)
            FN(turn)(square, 1, square);
        if (job->part != KILN_WHOLE_LINES && (first - line) * sign < LANES)
            UNROLLED for (i32 i = 0; i < LANES; i++) square[i] = (V)((U)square[i] & (U)(inside >= i * sign));
    }
    FN(store_square)((T *)job->to + line * job->length + first, job->length, square);
}

static void FN(copy_small)(const kiln_small_copy *job)
{
    for (i64 line = 0; line < job->lines; line += LANES)
        for (i64 first = 0; first < job->length; first += LANES)
            FN(copy_square)(job, LEAST(line, job->lines - LANES), LEAST(first, job->length - LANES));
}

static const kiln_matrix_loops CAT(matrices_, WIDTH) = {FN(multiply_small), FN(copy_small)};

#undef WIDTH
