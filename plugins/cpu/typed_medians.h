/* Medians for one type, and its table of filter.h. Part of filter_loops.c. A column
 * of vectors goes down the frame, so each row of a window is sorted once for all the windows that have it.
 * Windows of 3 x 3 and 5 x 5 go through networks, of which the compiler drops what the median does not depend
 * on. Any other is kept in order as it slides. */

/* clang-format off */
#ifdef HAS_NAN
INLINE V FN(lesser)(V a, V b) { return LESSER(a, b); }
INLINE V FN(greater)(V a, V b) { return GREATER(a, b); }
#else
typedef T V __attribute__((vector_size(VECTOR_BYTES)));
INLINE V FN(load)(const T *p) { LOAD_VECTOR(p) }
INLINE void FN(store)(T *p, V v) { STORE_VECTOR(p, v) }
INLINE V FN(lesser)(V a, V b) { V v; EACH_LANE(v, a[i] < b[i] ? a[i] : b[i]); return v; }
INLINE V FN(greater)(V a, V b) { V v; EACH_LANE(v, a[i] < b[i] ? b[i] : a[i]); return v; }
#endif
/* clang-format on */

/* Sorts 3, 4 or 5 vectors, `step` apart, lane by lane. */
INLINE void FN(sort)(V *v, const i32 count, const i32 step)
{
    static const u8 pairs[][9][2] = {
        {{0, 1}, {1, 2}, {0, 1}},
        {{0, 1}, {2, 3}, {0, 2}, {1, 3}, {1, 2}},
        {{0, 1}, {3, 4}, {2, 4}, {2, 3}, {1, 4}, {0, 3}, {0, 2}, {1, 3}, {1, 2}}};
    const i32 comparisons = count == 5 ? 9 : 2 * count - 3;
    UNROLLED for (i32 i = 0; i < comparisons; i++)
    {
        V *low = v + pairs[count - 3][i][0] * step, *high = v + pairs[count - 3][i][1] * step;
        const V least = FN(lesser)(*low, *high);
        *high = FN(greater)(*low, *high);
        *low = least;
    }
}

/* With its rows and columns in order, the median of a square is that of the middle of its rising diagonal,
 * and for a side of 5, of the greatest on the diagonal before and the least on the one after. */
INLINE V FN(middle)(const V *rows, const i32 side)
{
    V v[25];
    UNROLLED for (i32 y = 0; y < side; y++) UNROLLED for (i32 x = 0; x < side; x++) v[y * side + x] =
        rows[y * side + x];
    UNROLLED for (i32 x = 0; x < side; x++) FN(sort)(v + x, side, side);
    FN(sort)(v + side - 1, side, side - 1);
    if (side == 5) {
        FN(sort)(v + 3, 4, 4);
        FN(sort)(v + 9, 4, 4);
        v[11] = v[15];
        v[13] = v[9];
        FN(sort)(v + 11, 3, 1);
    }
    return v[side * side / 2];
}

INLINE void FN(store_median)(T *to, i64 columns, V median)
{
    if (columns >= LANES)
        FN(store)(to, median);
    else
        __builtin_memcpy(to, (V[]){median}, columns * sizeof(T));
}

INLINE void FN(median_of)(const kiln_filter_pass *p, const i32 side)
{
    const i64 columns = p->columns, read = p->from.down, written = p->to.down;
    for (i64 left = 0; left < columns; left += LANES) {
        const i64 column = LEAST(left, kiln_larger(columns - LANES, 0));
        const T *from = (const T *)p->from.first + column;
        T *to = (T *)p->to.first + column;
        V rows[25] = {0};
#ifdef HAS_NAN
        TRUTH spoilt[5] = {0};
#endif
        for (i64 row = 1 - side, end = p->rows; row < end; row++, from += read) {
            V *newest = rows + (side - 1) * side;
            UNROLLED for (i32 y = 1; y < side; y++) UNROLLED for (i32 x = 0; x < side; x++)
                rows[(y - 1) * side + x] = rows[y * side + x];
            UNROLLED for (i32 x = 0; x < side; x++) newest[x] = FN(load)(from + x);
#ifdef HAS_NAN
            /* Each stands for the NaNs of one row more than the one before. */
            TRUTH found = NE(newest[0], newest[0]);
            UNROLLED for (i32 x = 1; x < side; x++) found |= NE(newest[x], newest[x]);
            UNROLLED for (i32 y = side - 1; y >= 0; y--) spoilt[y] = y ? spoilt[y - 1] | found : found;
#endif
            FN(sort)(newest, side, 1);
            if (row < 0)
                continue;
            V median = FN(middle)(rows, side);
#ifdef HAS_NAN
            median = (V)((TRUTH)median | spoilt[side - 1]);
#endif
            FN(store_median)(to + row * written, columns, median);
        }
    }
}

/* Floats stand in a window as integers in the same order, with the NaNs at its ends. The map is its own
 * inverse. */
#ifdef HAS_NAN
typedef TRUTH FN(keys);
#define FLIPPED(bits) ((TRUTH)(bits) ^ ((TRUTH)(bits) >> (WIDTH - 1) & (ST)((UT)-1 >> 1)))
#else
typedef V FN(keys);
#define FLIPPED(bits) (bits)
#endif

/* Every lane of the window stays in order. */
INLINE void FN(replace)(FN(keys) * window, i64 count, FN(keys) leaving, FN(keys) entering)
{
    FN(keys) here = window[0], least = entering;
    for (i64 at = 0; at < count - 1; at++) {
        const FN(keys) next = window[at + 1];
        FN(keys) kept, placed;
        EACH_LANE(kept, here[i] < leaving[i] ? here[i] : next[i]);
        EACH_LANE(placed, kept[i] < least[i] ? kept[i] : least[i]);
        EACH_LANE(least, kept[i] < entering[i] ? entering[i] : kept[i]);
        window[at] = placed;
        here = next;
    }
    window[count - 1] = least;
}

static void FN(median_by_sliding)(const kiln_filter_pass *p)
{
    const i64 taps = p->height * p->width, read = p->from.down;
    FN(keys) window[KILN_FILTER_MOST_RANKED];
    for (i64 left = 0; left < p->columns; left += LANES) {
        const i64 column = LEAST(left, kiln_larger(p->columns - LANES, 0));
        const T *from = (const T *)p->from.first + column;
        window[0] = FLIPPED(FN(load)(from));
        for (i64 row = 1 - p->height, count = 0; row < p->rows; row++, from += read) {
            for (i64 x = 0; x < p->width; x++) {
                /* The window grows by a second copy of its greatest, which then leaves. */
                const FN(keys) leaving = count < taps ? window[count - (count > 0)]
                                                      : FLIPPED(FN(load)(from + x - p->height * read));
                if (count < taps)
                    window[count++] = leaving;
                FN(replace)(window, count, leaving, FLIPPED(FN(load)(from + x)));
            }
            if (row < 0)
                continue;
            V median = (V)FLIPPED(window[taps / 2]);
#ifdef HAS_NAN
            const V first = (V)FLIPPED(window[0]), last = (V)FLIPPED(window[taps - 1]);
            median = (V)((TRUTH)median | NE(first, first) | NE(last, last));
#endif
            FN(store_median)((T *)p->to.first + row * p->to.down + column, p->columns, median);
        }
    }
}
#undef FLIPPED

static void FN(median)(const kiln_filter_pass *pass)
{
    if (pass->height == 3 && pass->width == 3)
        FN(median_of)(pass, 3);
    else if (pass->height == 5 && pass->width == 5)
        FN(median_of)(pass, 5);
    else
        FN(median_by_sliding)(pass);
}

static void FN(pad)(const kiln_filter_job *job, int64_t image, const int64_t *first, const int64_t *size,
                    kiln_plane frame)
{
    pad(job, image, first, size, frame, sizeof(T));
}

static const kiln_filter_loops CAT(filters_, T) = {LANES, sizeof(T), FN(pad), .median = FN(median),
#ifdef HAS_NAN
                                                   FN(correlate)
#endif
};
