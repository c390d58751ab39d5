/* The loops of filter.h for one type of floats. Part of filter_loops.c. */

/* clang-format off */
DECLARE_TYPES

#include "../../kernels/cl/vector.cl"

INLINE V FN(multiply_add)(V a, V b, V c) { MULTIPLY_ADD } /* clang-format on */

/* Adds row `i` of a tile's samples to the sums that meet it by the taps from `first` up to `end`. The tile's
 * second vector lies `beside` the first. */
INLINE void FN(add_row)(V *sums, const T *row, i64 beside, const V *factors, const i32 i, const i32 first,
                        const i32 end)
{
    UNROLLED for (i32 j = 0; j < TILE_VECTORS; j++)
    {
        const V samples = FN(load)(row + j * beside);
        UNROLLED for (i32 y = first; y < end; y++) if (i >= y && i - y < TILE_ROWS)
            ADD_PRODUCT(sums[(i - y) * TILE_VECTORS + j], samples, factors[y]);
    }
}

/* The one row that meets all weights of a whole band is loaded twice, so that the last takes the register of
 * the first. With none to spare, the compiler would keep a sum in memory. */
INLINE void FN(add_band)(V *sums, const T *from, i64 pitch, i64 beside, const T *weights, kiln_plane steps,
                         const i32 height, i64 width)
{
    for (const T *end = from + width; from < end; from++, weights += steps.across) {
        V factors[KILN_FILTER_BAND];
        const T *row = from;
        UNROLLED for (i32 i = 0; i < TILE_ROWS + height - 1; i++, row += pitch)
        {
            const i32 twice = height == TILE_ROWS && i == height - 1;
            FN(add_row)(sums, row, beside, factors, i, 0, twice);
            __asm__ volatile(
                ""
                : "+r"(row)); /* or the compiler keeps the samples, and an address for each row */
            if (i < height)
                factors[i] = K(weights[i * steps.down]);
            FN(add_row)(sums, row, beside, factors, i, twice, height);
        }
    }
}

/* `to` has room for whole vectors. */
INLINE void FN(correlate_tile)(const kiln_filter_pass *p, const T *from, i64 beside, T *to, i64 pitch)
{
    V sums[TILE_ROWS * TILE_VECTORS];
    UNROLLED for (i32 i = 0; i < TILE_ROWS * TILE_VECTORS; i++) sums[i] = K(-0.0);
    const T *weights = p->weights.first;
    i64 left = p->height;
#define BAND(height) FN(add_band)(sums, from, p->from.down, beside, weights, p->weights, height, p->width)
    for (; left >= KILN_FILTER_BAND; left -= KILN_FILTER_BAND) {
        BAND(KILN_FILTER_BAND);
        from += KILN_FILTER_BAND * p->from.down;
        weights += KILN_FILTER_BAND * p->weights.down;
    }
    UNROLLED for (i32 height = 1; height < KILN_FILTER_BAND; height++) if (left == height) BAND(height);
#undef BAND
    UNROLLED for (i32 i = 0; i < TILE_ROWS; i++, to += pitch) UNROLLED for (i32 j = 0; j < TILE_VECTORS; j++)
        FN(store)(to + j * beside, sums[i * TILE_VECTORS + j]);
}

static void FN(correlate)(const kiln_filter_pass *given)
{
    const kiln_filter_pass p = *given;
    const i64 last = kiln_larger(p.columns - LANES, 0);
    const bool narrow = p.columns < LANES;
    T spare[TILE_ROWS * LANES];
    for (i64 top = 0; top < p.rows; top += TILE_ROWS) {
        const i64 row = LEAST(top, p.rows - TILE_ROWS), pitch = narrow ? LANES : p.to.down;
        const T *from = (const T *)p.from.first + row * p.from.down;
        T *out = (T *)p.to.first + row * p.to.down, *to = narrow ? spare : out;
        for (i64 left = 0; left < p.columns; left += TILE_VECTORS * LANES) {
            const i64 column = LEAST(left, last);
            if (p.ahead.first)
                fetch_tile((uintptr_t)p.ahead.first + (row * p.ahead.down + left) * sizeof(T),
                           p.ahead.down * sizeof(T));
            FN(correlate_tile)(&p, from + column, LEAST(last - column, LANES), to + column, pitch);
        }
        for (i32 i = 0; narrow && i < TILE_ROWS; i++)
            __builtin_memcpy(out + i * p.to.down, spare + i * LANES, p.columns * sizeof(T));
    }
}

#define HAS_NAN
#include "typed_medians.h"
#undef HAS_NAN

#undef SUFFIX
#undef WIDTH
