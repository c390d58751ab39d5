/* The loops of products.h for one type. Part of product_loops.c. */

/* clang-format off */
DECLARE_TYPES

#include "../../kernels/cl/vector.cl"

INLINE V FN(multiply_add)(V a, V b, V c) { MULTIPLY_ADD } /* clang-format on */

INLINE void FN(tile)(const kiln_block *block, i64 row, i64 vector, const i32 rows, const i32 vectors)
{
    const T *a[NARROW_TILE_ROWS], *b = (const T *)block->b + vector * block->b_step;
    const int64_t *a_terms = block->a_terms + block->depth, *b_terms = block->b_terms + block->depth;
    const i64 step = block->b_step, pitch = block->pitch;
    V sums[NARROW_TILE_ROWS * TILE_VECTORS], terms[TILE_VECTORS];
    UNROLLED for (i32 i = 0; i < rows; i++)
    {
        a[i] = (const T *)block->a + block->a_rows[row + i];
        __asm__("" : "+r"(a[i])); /* or the compiler adds the three parts of each address anew */
        UNROLLED for (i32 j = 0; j < vectors; j++) sums[i * vectors + j] = K(0);
    }
    for (i64 k = -block->depth; k < 0; k++) {
        UNROLLED for (i32 j = 0; j < vectors; j++) terms[j] = FN(load)(b + b_terms[k] + j * step);
        UNROLLED for (i32 i = 0; i < rows; i++)
        {
            const V factor = K(a[i][a_terms[k]]);
            UNROLLED for (i32 j = 0; j < vectors; j++) sums[i * vectors + j] =
                FN(multiply_add)(terms[j], factor, sums[i * vectors + j]);
        }
    }
    T *to = (T *)block->sums + row * pitch + vector * LANES;
    const bool accumulate = block->accumulate;
    UNROLLED for (i32 i = 0; i < rows; i++, to += pitch) UNROLLED for (i32 j = 0; j < vectors; j++)
    {
        const V sum = sums[i * vectors + j];
        FN(store)(to + j * LANES, accumulate ? sum + FN(load)(to + j * LANES) : sum);
    }
}

/* clang-format off */
#define TILE(r, v) case (r) * 4 + (v): if ((v) <= TILE_VECTORS) FN(tile)(block, row, vector, r, v); break;
#define TILES(r) TILE(r, 1) TILE(r, 2) TILE(r, 3) TILE(r, 4)
SELDOM void FN(any_tile)(const kiln_block *block, i64 row, i64 vector, i64 rows, i64 vectors)
{
    switch (rows * 4 + vectors) {
        TILES(1) TILES(2) TILES(3) TILES(4) TILES(5) TILES(6) TILE(7, 1) TILE(8, 1) TILE(9, 1)
    default: break;
    }
}
#undef TILES
#undef TILE
/* clang-format on */

/* Of what is left, as much as a tile takes; or half, where that spares a thin one. */
INLINE i64 FN(next_side)(i64 left, i64 most)
{
    return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

static void FN(multiply)(const kiln_block *block)
{
    for (i64 vector = 0, vectors; vector < block->vectors; vector += vectors) {
        vectors = FN(next_side)(block->vectors - vector, TILE_VECTORS);
        for (i64 row = 0, rows; row < block->rows; row += rows) {
            rows = FN(next_side)(block->rows - row, vectors == 1 ? NARROW_TILE_ROWS : TILE_ROWS);
            FN(any_tile)(block, row, vector, rows, vectors);
        }
    }
}

INLINE V FN(get)(const T *p, i64 stride, i32 n)
{
    if (n == LANES)
        return stride == 1 ? FN(load)(p) : stride == 2 ? FN(load_near)(p, 2) : FN(load_apart)(p, stride);
    return stride == 1   ? FN(load_some)(p, 1, n)
           : stride == 2 ? FN(load_some)(p, 2, n)
                         : FN(load_loop)(p, stride, n);
}

INLINE void FN(put)(T *p, i64 stride, i32 n, V v)
{
    if (stride == 1 && n == LANES)
        FN(store)(p, v);
    else if (stride == 1)
        FN(store_some)(p, 1, n, v);
    else if (stride == 2)
        FN(store_some)(p, 2, n, v);
    else
        FN(store_loop)(p, stride, n, v);
}

/* The strides across are given again, as constants where they are common ones. */
INLINE void FN(copy_rows)(kiln_plane to, kiln_plane from, i64 rows, i64 columns, i64 written, i64 read)
{
    for (i64 row = 0; row < rows; row++) {
        T *out = (T *)to.first + row * to.down;
        const T *in = (const T *)from.first + row * from.down;
        i64 left = columns;
        for (; left >= LANES; left -= LANES, out += LANES * written, in += LANES * read)
            FN(put)(out, written, LANES, FN(get)(in, read, LANES));
        /* Part of a vector is slow to store on many processors, so the last overlaps the one before. */
        if (left && columns > LANES && written == 1)
            FN(put)(out + left - LANES, 1, LANES, FN(get)(in + (left - LANES) * read, read, LANES));
        else if (left)
            FN(put)(out, written, left, FN(get)(in, read, left));
    }
}

/* One pointer steps down a square, where the compiler would keep an address for each row in memory. */
INLINE void FN(load_square)(V *square, const T *from, i64 pitch)
{
    UNROLLED for (i32 i = 0; i < LANES; i++, from += pitch)
    {
        square[i] = FN(load)(from);
        __asm__("" : "+r"(from));
    }
}

INLINE void FN(store_square)(T *to, i64 pitch, const V *square)
{
    UNROLLED for (i32 i = 0; i < LANES; i++, to += pitch)
    {
        FN(store)(to, square[i]);
        __asm__("" : "+r"(to));
    }
}

/* From contiguous columns, a square of vectors at a time. */
static void FN(copy_turned)(kiln_plane to, kiln_plane from, i64 rows, i64 columns)
{
    for (i64 row = 0; row < rows; row += LANES)
        for (i64 column = 0; column < columns; column += LANES) {
            T *out = (T *)to.first + row * to.down + column * to.across;
            const T *in = (const T *)from.first + row + column * from.across;
            const i32 height = LEAST(rows - row, LANES), width = LEAST(columns - column, LANES);
            if (height == LANES && width == LANES && to.across == 1) {
                V square[LANES];
                FN(load_square)(square, in, from.across);
                FN(turn)(square, 1, square);
                FN(store_square)(out, to.down, square);
                continue;
            }
            V corner[LANES];
            FN(stage_corner)(corner, 1, in, from.across, height, width);
            for (i32 i = 0; i < height; i++)
                FN(put)(out + i * to.down, to.across, width, corner[i]);
        }
}

static void FN(copy)(kiln_plane to, kiln_plane from, int64_t rows, int64_t columns)
{
    if (to.across == 1 && from.across == 1)
        FN(copy_rows)(to, from, rows, columns, 1, 1);
    else if (to.across == 1 && from.across == 2)
        FN(copy_rows)(to, from, rows, columns, 1, 2);
    else if (from.down != 1 || from.across == 1)
        FN(copy_rows)(to, from, rows, columns, to.across, from.across);
    else
        FN(copy_turned)(to, from, rows, columns);
}

static void FN(pack_centred)(const kiln_covariance_job *job, int64_t first, int64_t term, int64_t depth,
                             void *memory)
{
    const kiln_plane samples = job->samples;
    const i32 n = LEAST(job->variables - first, LANES);
    const V mean = FN(get)((const T *)job->mean + first, 1, n),
            error = FN(get)((const T *)job->error + first, 1, n);
    const V scale = job->scales ? FN(get)((const T *)job->scales + first, 1, n) : K(1);
    T *from = (T *)samples.first + first * samples.down + term * samples.across;
    V *panel = memory;
    /* Lanes beyond the variables repeat the last. */
    const T *rows[LANES];
    UNROLLED for (i32 i = 0; i < LANES; i++) rows[i] = from + LEAST(i, n - 1) * samples.down;
    for (i64 at = 0; depth >= LANES && samples.across == 1;
         depth -= LANES, at += LANES, from += LANES, panel += LANES) {
        V square[LANES];
        UNROLLED for (i32 i = 0; i < LANES; i++) square[i] = FN(load)(rows[i] + at);
        FN(turn)(square, 1, square);
        UNROLLED for (i32 i = 0; i < LANES; i++) panel[i] = (square[i] - mean - error) * scale;
    }
    FN(copy)((kiln_plane){panel, LANES, 1}, (kiln_plane){from, samples.across, samples.down}, depth, n);
    for (i64 row = 0; row < depth; row++)
        panel[row] = (FN(get)((const T *)(panel + row), 1, n) - mean - error) * scale;
}

/* Centres a run of one variable's terms, of which `left` remain. Zeros follow those. */
INLINE void FN(centre_run)(V *run, const kiln_covariance_job *job, i64 variable, i64 term, i64 left)
{
    const i64 step = job->samples.across;
    const T *from = (const T *)job->samples.first + variable * job->samples.down + term * step;
    const V mean = K(((const T *)job->mean)[variable]), error = K(((const T *)job->error)[variable]);
    const V scale = K(job->scales ? ((const T *)job->scales)[variable] : 1);
    if (step == 1 && left >= RUN_VECTORS * LANES) {
        UNROLLED for (i32 k = 0; k < RUN_VECTORS; k++) run[k] =
            (FN(load)(from + k * LANES) - mean - error) * scale;
        return;
    }
    for (i32 k = 0; k < RUN_VECTORS; k++, left -= LANES) {
        const i32 n = LEAST(left, LANES);
        run[k] = K(0);
        if (n > 0)
            FN(put)((T *)(run + k), 1, n, (FN(get)(from + k * LANES * step, step, n) - mean - error) * scale);
    }
}

/* Each run's sum starts from nothing, so no rounding error meets more than a few others of its size. */
static void FN(sum_pairs)(const kiln_covariance_job *job, int64_t term, int64_t end, void *sums,
                          int64_t pitch)
{
    const i64 side = job->variables;
    V runs[KILN_MOST_PAIRED][RUN_VECTORS], totals[KILN_MOST_PAIRED * (KILN_MOST_PAIRED + 1) / 2], *total;
    __builtin_memset(totals, 0, side * (side + 1) / 2 * sizeof(V));
    for (; term < end; term += RUN_VECTORS * LANES) {
        for (i64 i = 0; i < side; i++)
            FN(centre_run)(runs[i], job, i, term, end - term);
        total = totals;
        for (i64 i = 0; i < side; i++) {
            V own[RUN_VECTORS];
            UNROLLED for (i32 k = 0; k < RUN_VECTORS; k++) own[k] = runs[i][k];
            for (i64 j = 0; j <= i; j++) {
                V sum = own[0] * runs[j][0];
                UNROLLED for (i32 k = 1; k < RUN_VECTORS; k++) sum =
                    FN(multiply_add)(own[k], runs[j][k], sum);
                *total++ += sum;
            }
        }
    }
    total = totals;
    for (i64 i = 0; i < side; i++)
        for (i64 j = 0; j <= i; j++) {
            V sum = *total++;
            UNROLLED for (i32 distance = LANES / 2; distance; distance /= 2) sum += FN(swap)(sum, distance);
            ((T *)sums)[i * pitch + j] = ((T *)sums)[j * pitch + i] = sum[0];
        }
}

/* Rounding can take a correlation just past 1. */
INLINE V FN(finished)(V sums, V scale, V limit)
{
    const V v = sums * scale;
    return PICK(LT(limit, v), limit, PICK(LT(v, -limit), -limit, v));
}

static void FN(publish)(const kiln_covariance_job *job, const kiln_block *block, int64_t row, int64_t column)
{
    const i64 side = job->variables, pitch = block->pitch;
    const V scale = K(job->scales ? 1 : job->scale), limit = K(job->scales ? 1 : __builtin_inf());
    for (i64 down = row; down < row + block->rows; down += LANES)
        for (i64 across = column; across <= down && across < column + block->vectors * LANES;
             across += LANES) {
            const i32 rows = LEAST(side - down, LANES), columns = LEAST(side - across, LANES);
            T *sums = (T *)block->sums + (down - row) * pitch + (across - column);
            T *below = (T *)job->result + down * side + across,
              *above = (T *)job->result + across * side + down;
            if (rows == LANES && across < down) {
                V square[LANES];
                UNROLLED for (i32 i = 0; i < LANES; i++) square[i] =
                    FN(finished)(FN(load)(sums + i * pitch), scale, limit);
                FN(store_square)(below, side, square);
                FN(turn)(square, 1, square);
                FN(store_square)(above, side, square);
                continue;
            }
            for (i32 i = 0; i < rows; i++) {
                FN(put)(below + i * side, 1, columns, FN(finished)(FN(load)(sums + i * pitch), scale, limit));
                if (job->scales && across == down && !__builtin_isnan(below[i * side + i]))
                    below[i * side + i] = 1;
            }
            if (across < down)
                FN(copy_turned)((kiln_plane){above, side, 1}, (kiln_plane){below, 1, side}, columns, rows);
        }
}

static const kiln_product_loops CAT(products_, WIDTH) = {
    LANES, sizeof(T), FN(multiply), FN(copy), FN(pack_centred), FN(sum_pairs), FN(publish)};

#undef SUFFIX
#undef WIDTH
