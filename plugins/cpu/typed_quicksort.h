/* A vectorised quicksort of signed integers R, with a bitonic network for short ranges. Part of sort_loops.c,
 * which includes it once for each width. */

typedef R SIZED(vector) __attribute__((vector_size(KILN_VECTOR_BYTES), aligned(sizeof(R))));
#define VECTOR SIZED(vector)
#define LANE_SET __typeof__(PASTE(SIZED(_mm512_cmpgt_epi), _mask)((__m512i){0}, (__m512i){0}))
#define HIGHEST PASTE(PASTE(INT, WIDTH), _MAX)

/* Leaves the lesser of each pair of lanes in `*low` and the greater in `*high`. */
ALWAYS void SIZED(order)(VECTOR *low, VECTOR *high)
{
    VECTOR a = *low, b = *high;
#if KILN_VECTOR_BYTES == 64
    *low = (VECTOR)SIZED(_mm512_min_epi)((__m512i)a, (__m512i)b);
    *high = (VECTOR)SIZED(_mm512_max_epi)((__m512i)a, (__m512i)b);
#elif KILN_VECTOR_BYTES == 32 && WIDTH == 32
    *low = (VECTOR)_mm256_min_epi32((__m256i)a, (__m256i)b);
    *high = (VECTOR)_mm256_max_epi32((__m256i)a, (__m256i)b);
#else
    VECTOR change = (a ^ b) & (a > b);
    *low = a ^ change;
    *high = b ^ change;
#endif
}

/* Orders lane i of `*a` with lane i ^ `flip` of `*b`, which may be `a`. The lesser goes where `bit` is clear.
 */
ALWAYS void SIZED(order_across)(VECTOR *a, VECTOR *b, R flip, R bit)
{
    const VECTOR lane = LANE_NUMBERS(VECTOR), by_bit = lane + (((lane & bit) != 0) & LANES);
    VECTOR low = *a, high = SHUFFLE(*b, *b, lane ^ flip);
    SIZED(order)(&low, &high);
    VECTOR other = SHUFFLE(high, low, by_bit);
    *b = SHUFFLE(other, other, lane ^ flip);
    *a = SHUFFLE(low, high, by_bit);
}

/* One step of the network: orders element i with element i ^ `flip`, whose highest bit is `bit`. Elements are
 * numbered down the vectors first, so that most steps need no shuffle. */
ALWAYS void SIZED(network_step)(VECTOR *v, int vectors, int flip, int bit)
{
    UNROLLED for (int i = 0; i < vectors; i++)
    {
        int other = i ^ (flip % vectors);
        if (other >= i && flip < vectors)
            SIZED(order)(&v[i], &v[other]);
        else if (other >= i)
            SIZED(order_across)(&v[i], &v[other], flip / vectors, bit / vectors);
    }
}

/* Each level doubles the sorted runs, so a lone vector stops once its first `count` lanes are one. */
ALWAYS void SIZED(network)(VECTOR *v, int vectors, int64_t count)
{
    UNROLLED for (int level = 0; level < __builtin_ctz((unsigned)vectors * LANES); level++)
    {
        if (vectors == 1 && count <= 1 << level)
            return;
        SIZED(network_step)(v, vectors, (2 << level) - 1, 1 << level);
        UNROLLED for (int below = 8; below >= 0; below--) if (below < level)
            SIZED(network_step)(v, vectors, 1 << below, 1 << below);
    }
    /* Interleaving the two halves, once for each bit of a vector's number, renumbers along the vectors. */
    const VECTOR lane = LANE_NUMBERS(VECTOR), zip = (lane >> 1) + (lane & 1) * LANES;
    UNROLLED for (int round = 0; round < __builtin_ctz((unsigned)vectors); round++)
    {
        VECTOR zipped[NETWORK_VECTORS];
        UNROLLED for (int i = 0; i < vectors; i++) zipped[i] =
            SHUFFLE(v[i / 2], v[(i + vectors) / 2], zip + i % 2 * (LANES / 2));
        UNROLLED for (int i = 0; i < vectors; i++) v[i] = zipped[i];
    }
}

/* Sorts ranks that fill more than half of `vectors`, padded with the highest value. */
ALWAYS void SIZED(sort_vectors)(R *ranks, int64_t count, int vectors)
{
    VECTOR v[NETWORK_VECTORS];
#if KILN_VECTOR_BYTES == 64
    const VECTOR lane = LANE_NUMBERS(VECTOR), padding = (VECTOR){0} + HIGHEST, end = (VECTOR){0} + (R)count;
#define PRESENT(i) PASTE(SIZED(_mm512_cmplt_epi), _mask)((__m512i)(lane + (i)*LANES), (__m512i)end)
    UNROLLED for (int i = 0; i < vectors; i++) v[i] =
        i < vectors / 2
            ? ((VECTOR *)ranks)[i]
            : (VECTOR)SIZED(_mm512_mask_loadu_epi)((__m512i)padding, PRESENT(i), ranks + i * LANES);
    SIZED(network)(v, vectors, count);
    UNROLLED for (int i = 0; i < vectors; i++)
    {
        if (i < vectors / 2)
            ((VECTOR *)ranks)[i] = v[i];
        else
            SIZED(_mm512_mask_storeu_epi)(ranks + i * LANES, PRESENT(i), (__m512i)v[i]);
    }
#undef PRESENT
#else
    VECTOR padded[NETWORK_VECTORS];
    UNROLLED for (int i = vectors / 2; i < vectors; i++) padded[i] = (VECTOR){0} + HIGHEST;
    memcpy(padded, ranks, (size_t)count * sizeof(R));
    UNROLLED for (int i = 0; i < vectors; i++) v[i] = padded[i];
    SIZED(network)(v, vectors, count);
    UNROLLED for (int i = 0; i < vectors; i++) padded[i] = v[i];
    memcpy(ranks, padded, (size_t)count * sizeof(R));
#endif
}

__attribute__((noinline)) static void SIZED(sort_short)(R *ranks, int64_t count)
{
    if (NETWORK_VECTORS > 16 && count > 16 * LANES)
        SIZED(sort_vectors)(ranks, count, NETWORK_VECTORS);
    else if (count > 8 * LANES)
        SIZED(sort_vectors)(ranks, count, 16);
    else if (count > 4 * LANES)
        SIZED(sort_vectors)(ranks, count, 8);
    else if (count > 2 * LANES)
        SIZED(sort_vectors)(ranks, count, 4);
    else if (count > LANES)
        SIZED(sort_vectors)(ranks, count, 2);
    else if (count > 1)
        SIZED(sort_vectors)(ranks, count, 1);
}

/* The ends of the gap between the ranks that a partition has written on each side. */
typedef struct {
    R *left, *right;
} SIZED(gap);

ALWAYS void SIZED(split_one)(SIZED(gap) * gap, R rank, R pivot)
{
    gap->left[0] = gap->right[-1] = rank;
    gap->left += rank <= pivot;
    gap->right -= rank > pivot;
}

#if KILN_VECTOR_BYTES == 64
ALWAYS LANE_SET SIZED(lanes_above)(VECTOR v, R pivot)
{
    return PASTE(SIZED(_mm512_cmpgt_epi), _mask)((__m512i)v, (__m512i)((VECTOR){0} + pivot));
}
#endif

/* Writes each lane to its side. It may scribble on a vector's length at each end of the gap. */
ALWAYS void SIZED(split)(SIZED(gap) * gap, VECTOR v, R pivot)
{
#if KILN_VECTOR_BYTES == 16
    UNROLLED for (int i = 0; i < LANES; i++) SIZED(split_one)(gap, v[i], pivot);
#else
#if KILN_VECTOR_BYTES == 64
    LANE_SET above = SIZED(lanes_above)(v, pivot);
    int64_t high = __builtin_popcount(above);
#else
    unsigned above = (unsigned)_mm256_movemask_ps((__m256)(v > pivot));
    int64_t high = __builtin_popcount(above) * 32 / WIDTH;
#endif
#if LANES == 16
    const VECTOR higher = (VECTOR)_mm512_mask_compress_epi32((__m512i)v, above, (__m512i)v);
    v = (VECTOR)_mm512_mask_compress_epi32((__m512i)SHUFFLE(higher, higher, LANES - 1 - LANE_NUMBERS(VECTOR)),
                                           _knot_mask16(above), (__m512i)v);
#elif KILN_VECTOR_BYTES == 64
    const __m128i lanes = _mm_loadl_epi64((const __m128i *)&kiln_lane_orders[above]);
    v = (VECTOR)_mm512_permutexvar_epi64(_mm512_cvtepu8_epi64(lanes), (__m512i)v);
#else
    const __m128i lanes = _mm_loadl_epi64((const __m128i *)&kiln_lane_orders[above]);
    v = (VECTOR)_mm256_permutevar8x32_epi32((__m256i)v, _mm256_cvtepu8_epi32(lanes));
#endif
    *(VECTOR *)gap->left = v;
    *(VECTOR *)(gap->right - LANES) = v;
    gap->left += LANES - high;
    gap->right -= high;
#endif
}

/* Splits ranks that lie outside the gap and fill it. A whole vector can be read at their end. */
ALWAYS void SIZED(split_last)(SIZED(gap) * gap, const R *ranks, int64_t count, R pivot)
{
    int64_t whole = count - count % LANES;
#if KILN_VECTOR_BYTES == 64
    const __m512i v = _mm512_loadu_si512(ranks + whole);
    const unsigned present = (1U << count % LANES) - 1,
                   above = SIZED(lanes_above)((VECTOR)v, pivot) & present;
    const int high = __builtin_popcount(above), low = __builtin_popcount(present) - high;
    gap->right -= high;
    SIZED(_mm512_mask_storeu_epi)
    (gap->left, (LANE_SET)((1U << low) - 1), SIZED(_mm512_maskz_compress_epi)((LANE_SET)~above, v));
    SIZED(_mm512_mask_storeu_epi)
    (gap->right, (LANE_SET)((1U << high) - 1), SIZED(_mm512_maskz_compress_epi)((LANE_SET)above, v));
    gap->left += low;
#else
    while (count > whole)
        SIZED(split_one)(gap, ranks[--count], pivot);
#endif
    for (int64_t i = 0; i < whole; i += LANES)
        SIZED(split)(gap, *(const VECTOR *)(ranks + i), pivot);
}

/* Works in place: a stretch from each end is taken out, and the next is always read from the side with less
 * room. No processor can predict that side, so it is chosen without a branch, a stretch ahead. */
__attribute__((noinline)) static int64_t SIZED(partition)(void *ranks, int64_t count, int64_t wide_pivot)
{
    enum { STRETCH = PARTITION_VECTORS * LANES, LINE = KILN_CPU_ALIGNMENT / sizeof(R), AHEAD = 16 * LINE };
    const R pivot = (R)wide_pivot;
    SIZED(gap) gap = {ranks, (R *)ranks + count};
    _Alignas(KILN_VECTOR_BYTES) R aside[2 * STRETCH + LANES];
    int64_t held = count;
    if (count < 2 * STRETCH) {
        memcpy(aside, ranks, (size_t)count * sizeof(R));
    } else {
        const R *first = gap.left + STRETCH, *end = gap.right - STRETCH;
        VECTOR v[PARTITION_VECTORS], next[PARTITION_VECTORS];
        UNROLLED for (int i = 0; i < PARTITION_VECTORS; i++)
        {
            v[i] = ((const VECTOR *)ranks)[i];
            ((VECTOR *)aside)[i] = ((const VECTOR *)end)[i];
        }
        for (int64_t turns = count / STRETCH - 2; turns > 0; turns--) {
            const int64_t on_left = -(int64_t)(first - gap.left <= STRETCH);
            end -= ~on_left & STRETCH;
            const R *from = end + (on_left & (first - end));
            first += on_left & STRETCH;
            const R *later = from + ((on_left & 2 * AHEAD) - AHEAD);
            UNROLLED for (int i = 0; i < PARTITION_VECTORS; i++) next[i] = ((const VECTOR *)from)[i];
            UNROLLED for (int i = 0; i < STRETCH; i += LINE) __builtin_prefetch(later + i);
            UNROLLED for (int i = 0; i < PARTITION_VECTORS; i++)
            {
                SIZED(split)(&gap, v[i], pivot);
                v[i] = next[i];
            }
        }
        UNROLLED for (int i = 0; i < PARTITION_VECTORS; i++)((VECTOR *)aside)[PARTITION_VECTORS + i] =
            ((const VECTOR *)first)[i];
        held = STRETCH + (end - first);
        UNROLLED for (int i = 0; i < PARTITION_VECTORS; i++) SIZED(split)(&gap, v[i], pivot);
    }
    SIZED(split_last)(&gap, aside, held, pivot);
    return gap.left - (R *)ranks;
}

__attribute__((noinline)) static int64_t SIZED(choose_pivot)(const kiln_sort_range *range)
{
    R samples[NETWORK_VECTORS * LANES];
    const R *ranks = range->ranks;
    int64_t count = range->count < LARGE_RANGE ? (LANES < 8 ? 8 : LANES) : NETWORK_VECTORS * LANES;
    int64_t stride = range->count / count;
    /* Each sample is at a scrambled place in its stretch, so that periodic data do not fool them all. */
    for (int64_t i = 0; i < count; i++)
        samples[i] = ranks[i * stride + (int64_t)((uint64_t)stride * (uint16_t)(i * 40503) >> 16)];
    SIZED(sort_short)(samples, count);
    return kiln_cpu_lesser(samples[count / 2 - 1], range->high - 1);
}

/* Every level narrows the bounds, so equal ranks end it. Once the `levels` are spent it halves them instead
 * of sampling, so no input takes more than WIDTH further levels. */
static void SIZED(sort_levels)(kiln_sort_range range, int levels)
{
    while (kiln_range_needs_sorting(&range)) {
        if (range.count <= NETWORK_VECTORS * LANES) {
            SIZED(sort_short)(range.ranks, range.count);
            return;
        }
        int64_t pivot = levels-- > 0
                            ? SIZED(choose_pivot)(&range)
                            : range.low + (int64_t)(((uint64_t)range.high - (uint64_t)range.low) / 2);
        int64_t lower = SIZED(partition)(range.ranks, range.count, pivot);
        kiln_sort_range higher = kiln_range_split(&range, sizeof(R), lower, pivot);
        SIZED(sort_levels)(range, levels);
        range = higher;
    }
}

static void SIZED(sort)(const kiln_sort_range *range)
{
    if (range->count <= NETWORK_VECTORS * LANES)
        SIZED(sort_short)(range->ranks, range->count);
    else
        SIZED(sort_levels)(*range, 2 * (64 - __builtin_clzll((uint64_t)range->count)) + SPARE_LEVELS);
}

#undef LANE_SET
#undef VECTOR
#undef HIGHEST
