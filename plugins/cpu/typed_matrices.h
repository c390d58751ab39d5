/* The loops of matrices.h for one real type, and for the complex one where `parts` is 2. Part of
 * product_loops.c. The last vector along a side overlaps the one before, since a masked access can stall on
 * whatever lies beside a small buffer. A tile that reaches past the last row repeats it. */

/* Each complex number's parts change places, and the new real part its sign: the product with i. */
INLINE V FN(times_i)(V v)
{
    return FN(swap)(v, 1) * CONVERT(T, (RAMP(ST) & 1) * 2 - 1);
}

/* Sum `i` of a tile, which keeps the products with real and with imaginary parts apart. */
INLINE V FN(joined)(const V *sums, i32 i, const i32 parts)
{
    return parts == 1 ? sums[i] : sums[2 * i] + FN(times_i)(sums[2 * i + 1]);
}

INLINE void FN(store_first)(T *to, const V *vectors, i64 count, const i32 most)
{
    if (count >= most)
        __builtin_memcpy(to, vectors, most * sizeof(T));
    else
        UNROLLED for (i32 i = 0; i < most - 1; i++) if (i < count) to[i] = ((const T *)vectors)[i];
}

/* `rows` rows of `a` from `row` on, times a panel of one vector, or of two that are `apart`. */
INLINE void FN(multiply_rows)(const kiln_small_product *job, i64 row, const i32 rows, const T *panel,
                              i64 pitch, T *to, const i32 vectors, i64 apart, const i32 parts)
{
    const T *a[SMALL_SUMS];
    const i64 last = job->rows - 1, step = job->a_across * parts, length = job->columns * parts;
    V sums[2][SMALL_SUMS];
    UNROLLED for (i32 i = 0; i < rows; i++) a[i] =
        (const T *)job->a + LEAST(row + i, last) * job->a_down * parts;
    UNROLLED for (i32 i = 0; i < rows * parts; i++) sums[0][i] = sums[1][i] = K(0);
    for (i64 left = job->depth, at = 0; left > 0; left--, at += step, panel += pitch) {
        const V terms[] = {FN(load)(panel), FN(load)(panel + apart)};
        UNROLLED for (i32 i = 0; i < rows * parts; i++) UNROLLED for (i32 v = 0; v < vectors; v++)
            sums[v][i] = FN(multiply_add)(terms[v], K(a[i / parts][at + i % parts]), sums[v][i]);
    }
    UNROLLED for (i32 i = 0; i < rows; i++) UNROLLED for (i32 v = 0; v < vectors; v++)
    {
        const V sum = FN(joined)(sums[v], i, parts);
        FN(store_first)
        (to + LEAST(row + i, last) * length + v * apart, &sum, VECTOR_BYTES == 16 ? length : LANES, LANES);
    }
}

/* Two vectors share each element of `a`, whose loads would otherwise set the pace. With 16 registers they
 * take half the rows. */
INLINE void FN(multiply_panel)(const kiln_small_product *job, const T *panel, i64 pitch, T *to,
                               const i32 vectors, i64 apart, const i32 parts)
{
    const i32 most = SMALL_SUMS / parts / (VECTOR_BYTES == 64 ? 1 : vectors);
    i64 row = 0;
    for (; job->rows - row > most / 2; row += most)
        FN(multiply_rows)(job, row, most, panel, pitch, to, vectors, apart, parts);
    if (row < job->rows)
        FN(multiply_rows)(job, row, most / 2, panel, pitch, to, vectors, apart, parts);
}

/* Up to a vector of the columns of `b`, among zeros. */
INLINE void FN(pack_small)(const kiln_small_product *job, const T *b, V *panel, const i32 parts)
{
    const i64 count = job->columns * parts;
    if (parts == 1 && VECTOR_BYTES > 16) {
        FN(copy)
        ((kiln_plane){panel, LANES, 1}, (kiln_plane){(void *)b, job->b_down, job->b_across}, job->depth,
         LANES);
        return;
    }
#define AT(i) (VECTOR_BYTES > 16 || i < count ? b[i / parts * parts * job->b_across + i % parts] : (T)0)
    for (i64 k = 0; k < job->depth; k++, b += job->b_down * parts)
        panel[k] = MAKE(T, AT);
#undef AT
}

INLINE void FN(by_tiles)(const kiln_small_product *job, const i32 parts)
{
    const i64 length = job->columns * parts;
    const bool packed = job->b_across != 1 || length < LANES;
    V room[KILN_LONGEST_SMALL_VECTOR];
    for (i64 next = 0; next < length; next += LANES) {
        const i64 first = length < LANES ? 0 : LEAST(next, length - LANES),
                  pitch = packed ? LANES : job->b_down * parts;
        const T *b = (const T *)job->b + first * job->b_across, *panel = packed ? (const T *)room : b;
        T *to = (T *)job->result + first;
        if (packed)
            FN(pack_small)(job, b, room, parts);
        if (packed || next + LANES >= length) {
            FN(multiply_panel)(job, panel, pitch, to, 1, 0, parts);
        } else {
            next += LANES;
            FN(multiply_panel)(job, panel, pitch, to, 2, LEAST(next, length - LANES) - first, parts);
        }
    }
}

/* Leaves the total of each vector's lanes in the first SMALL_SUMS elements. */
INLINE void FN(total_lanes)(V *sums)
{
#define LOW(j) (UT)(j & d ? LANES + (j ^ d) : j)
#define HIGH(j) (UT)(j & d ? LANES + j : j ^ d)
    UNROLLED for (i32 level = 0; 1 << level < LANES; level++)
    {
        const i32 d = 1 << level;
        if (d >= SMALL_SUMS)
            sums[0] += FN(swap)(sums[0], d);
        UNROLLED for (i32 i = 0; i < SMALL_SUMS / 2 / d; i++) sums[i] =
            FN(mix)(sums[2 * i], sums[2 * i + 1], MAKE(UT, LOW)) +
            FN(mix)(sums[2 * i], sums[2 * i + 1], MAKE(UT, HIGH));
    }
#undef LOW
#undef HIGH
}

/* Adds the terms of one vector from `at` on. A complex row meets `b` twice, as the real and the imaginary
 * part of the result need it. */
INLINE void FN(add_terms)(V *to, const V *sums, const T *const *a, const T *b, i64 at, const i32 parts)
{
    const V x = FN(load)(b + at), swapped = FN(swap)(x, 1);
    const V factors[] = {parts == 1 ? x : -FN(times_i)(swapped), swapped};
    UNROLLED for (i32 i = 0; i < SMALL_SUMS; i++) to[i] =
        FN(multiply_add)(FN(load)(a[i / parts] + at), factors[i % parts], sums[i]);
}

INLINE void FN(by_rows)(const kiln_small_product *job, const i32 parts)
{
    const i64 length = job->depth * parts, whole = length / LANES * LANES;
    const VEC(ST) fresh = RAMP(ST) >= (ST)(LANES - (length - whole));
    for (i64 row = 0; row < job->rows; row += SMALL_SUMS / parts) {
        const T *a[SMALL_SUMS];
        V sums[SMALL_SUMS], more[SMALL_SUMS];
        UNROLLED for (i32 i = 0; i < SMALL_SUMS / parts; i++) a[i] =
            (const T *)job->a + LEAST(row + i, job->rows - 1) * job->a_down * parts;
        UNROLLED for (i32 i = 0; i < SMALL_SUMS; i++) sums[i] = K(0);
        for (i64 at = 0; at < whole; at += LANES)
            FN(add_terms)(sums, sums, a, job->b, at, parts);
        if (whole < length) {
            FN(add_terms)(more, sums, a, job->b, length - LANES, parts);
            UNROLLED for (i32 i = 0; i < SMALL_SUMS; i++) sums[i] = FN(pick_own)(fresh, more[i], sums[i]);
        }
        FN(total_lanes)(sums);
        UNROLLED for (i32 i = 0; i * LANES < SMALL_SUMS; i++) more[i] = sums[i];
        FN(store_first)((T *)job->result + row * parts, more, (job->rows - row) * parts, SMALL_SUMS);
    }
}

/* Adds a few columns, times their elements of `b`, to the sums of a run of rows. */
INLINE void FN(add_columns)(V *sums, i64 length, const T *a, i64 across, const T *b, i64 down,
                            const i32 columns, const i32 parts)
{
    V factors[SMALL_SUMS];
    UNROLLED for (i32 i = 0; i < columns * parts; i++) factors[i] = K(b[i / parts * down + i % parts]);
    for (i64 next = 0; next < length; next += LANES, sums++) {
        const T *from = a + LEAST(next, length - LANES);
        V both[] = {*sums, K(0)};
        UNROLLED for (i32 i = 0; i < columns * parts; i++) both[i % parts] =
            FN(multiply_add)(FN(load)(from + i / parts * across), factors[i], both[i % parts]);
        *sums = FN(joined)(both, 0, parts);
    }
}

INLINE void FN(by_columns)(const kiln_small_product *job, const i32 parts)
{
    enum { RUN = 16384 / sizeof(T) }; /* whose sums stay in the nearest cache */
    const i64 all = job->rows * parts, across = job->a_across * parts, down = job->b_down * parts;
    const i32 few = SMALL_SUMS / parts;
    V sums[RUN / LANES];
    for (i64 start = 0; start < all; start += RUN) {
        const i64 first = LEAST(start, all - LANES), length = LEAST(all - first, RUN);
        const T *a = (const T *)job->a + first, *b = job->b;
        i64 k = 0;
        for (i64 i = 0; i * LANES < length; i++) {
            sums[i] = K(0);
            __asm__("" ::: "memory"); /* or a few stores become a call of memset */
        }
        for (; k + few <= job->depth; k += few)
            FN(add_columns)(sums, length, a + k * across, across, b + k * down, down, few, parts);
        for (; k < job->depth; k++)
            FN(add_columns)(sums, length, a + k * across, across, b + k * down, down, 1, parts);
        for (i64 i = 0; i * LANES < length; i++)
            FN(store)((T *)job->result + first + LEAST(i * LANES, length - LANES), sums[i]);
    }
}

/* clang-format off */
#define IN_BOTH_TYPES(name) \
    static void FN(name##_real)(const kiln_small_product *job) { FN(name)(job, 1); } \
    static void FN(name##_complex)(const kiln_small_product *job) { FN(name)(job, 2); }
IN_BOTH_TYPES(by_tiles)
IN_BOTH_TYPES(by_rows)
IN_BOTH_TYPES(by_columns)
#undef IN_BOTH_TYPES
/* clang-format on */

/* A block of unknowns at a time, from which one product takes those that are known. An upper triangle is a
 * lower one read backwards. */
static void FN(substitute)(const kiln_substitution *job)
{
    const i64 way = job->upper ? -1 : 1, down = way * job->down, across = way * job->across;
    for (i64 known = 0; known < job->side; known += SMALL_SUMS) {
        const i64 count = LEAST(job->side - known, SMALL_SUMS),
                  first = job->upper ? job->side - 1 - known : known;
        const i64 top = job->upper ? first + 1 - count : first, left = job->upper ? first + 1 : 0;
        const T *a = job->a, *row = a + first * (job->down + job->across);
        T sums[SMALL_SUMS] = {0}, found[SMALL_SUMS], *x = (T *)job->x + first;
        if (known > 0)
            kiln_cpu_multiply_in_loops(
                &(kiln_small_product){job->dtype, count, 1, known, a + top * job->down + left * job->across,
                                      (T *)job->x + left, sums, job->down, job->across, 1, 1});
        UNROLLED for (i32 i = 0; i < SMALL_SUMS; i++) if (i < count)
        {
            T rest = x[i * way] - sums[first - top + i * way];
            UNROLLED for (i32 j = 0; j < i; j++) rest -= row[i * down + j * across] * found[j];
            x[i * way] = found[i] = job->unit ? rest : rest / row[i * (down + across)];
        }
    }
}

/* The square that starts at element `first` of line `line`. The part's `sign` is 1 if it lies from the
 * diagonal on, -1 if up to it, and 0 if it is the whole. */
INLINE void FN(copy_square)(kiln_small_copy job, i64 line, i64 first, const i32 sign, const bool turned)
{
    V square[LANES];
    if ((first - line) * sign <= -LANES) {
        UNROLLED for (i32 i = 0; i < LANES; i++) square[i] = K(0);
    } else {
        const i64 pitch = turned ? job.step : job.apart;
        FN(load_square)
        (square, (const T *)job.from + (turned ? line + first * pitch : line * pitch + first), pitch);
        if (turned)
            FN(turn)(square, 1, square);
        if (sign != 0 && (first - line) * sign < LANES) {
            const VEC(ST) inside = (RAMP(ST) + (ST)(first - line)) * sign;
            UNROLLED for (i32 i = 0; i < LANES; i++) square[i] = (V)((U)square[i] & (U)(inside >= i * sign));
        }
    }
    FN(store_square)((T *)job.to + line * job.length + first, job.length, square);
}

INLINE void FN(copy_squares)(kiln_small_copy job, const i32 sign, const bool turned)
{
    for (i64 next = 0; next < job.lines; next += LANES) {
        const i64 line = LEAST(next, job.lines - LANES);
        for (i64 first = 0; first < job.length - LANES; first += LANES)
            FN(copy_square)(job, line, first, sign, turned);
        FN(copy_square)(job, line, job.length - LANES, sign, turned);
    }
}

static void FN(copy_small)(const kiln_small_copy *job)
{
    const i32 sign = job->part == KILN_WHOLE_LINES ? 0 : job->part == KILN_FROM_DIAGONAL ? 1 : -1;
    if (job->step == 1)
        FN(copy_squares)(*job, sign, false);
    else if (sign == 0)
        FN(copy_squares)(*job, 0, true);
    else if (sign == 1)
        FN(copy_squares)(*job, 1, true);
    else
        FN(copy_squares)(*job, -1, true);
}

static const kiln_matrix_loops CAT(matrices_, WIDTH) = {{FN(by_tiles_real), FN(by_tiles_complex)},
                                                        {FN(by_rows_real), FN(by_rows_complex)},
                                                        {FN(by_columns_real), FN(by_columns_complex)},
                                                        FN(copy_small),
                                                        FN(substitute)};

#undef WIDTH
