/* The loop of a scatter for one type V. Part of loops.c. It is written once, for a way of putting a value
 * that is a constant by the time that it is compiled. */

#ifndef SCATTER_AHEAD
/* A target of SCATTER_FAR bytes misses the second-level cache, so its rows are fetched this many values
 * ahead. */
#define SCATTER_AHEAD 32
#define SCATTER_FAR (512 << 10)

/* A target of more than SCATTER_NEAR bytes misses the first-level cache, which confuses the processor's own
 * fetching of the positions and the values. So those are fetched too, once for as many elements as the widest
 * have in a cache line. */
#define SCATTER_NEAR (32 << 10)
#define SCATTER_STREAM_AHEAD 2048
#define SCATTER_LINE 8

INLINE int64_t row_at(const kiln_scatter_job *job, bool wide, int64_t i)
{
    int64_t row = wide ? ((const int64_t *)job->index)[i] : ((const int32_t *)job->index)[i];
    return __builtin_expect(row < 0, 0) ? row + job->rows : row;
}
#endif

/* What an element becomes when a value is put to it. */
typedef V TYPED(putting)(V element, V value, V unused);

/* Rows of one element, all of which are this share's: the common case, and the one that has no time to spare.
 */
INLINE void TYPED(scatter_singles)(TYPED(putting) * put, kiln_scatter_job job, kiln_scatter_share share,
                                   bool wide)
{
    V *target = share.target;
    const int64_t step = !job.repeated;
    const V *value = (const V *)job.values + share.first * step;
    const int64_t bytes = job.rows * (int64_t)sizeof(V);
    int64_t i = share.first;
    while (bytes > SCATTER_NEAR && i + SCATTER_LINE + SCATTER_AHEAD <= share.end) {
        __builtin_prefetch((const char *)job.index + i * (wide ? 8 : 4) + SCATTER_STREAM_AHEAD);
        __builtin_prefetch((const char *)value + SCATTER_STREAM_AHEAD * step);
        UNROLLED for (int turn = 0; turn < SCATTER_LINE; turn++, i++, value += step)
        {
            if (bytes > SCATTER_FAR)
                __builtin_prefetch(target + row_at(&job, wide, i + SCATTER_AHEAD), 1);
            V *to = target + row_at(&job, wide, i);
            *to = put(*to, *value, 0);
        }
    }
    for (; i < share.end; i++, value += step) {
        V *to = target + row_at(&job, wide, i);
        *to = put(*to, *value, 0);
    }
}

INLINE void TYPED(scatter_rows)(TYPED(putting) * put, kiln_scatter_job job, kiln_scatter_share share)
{
    const size_t count = (size_t)job.inner;
    const V *values = job.values;
    for (int64_t next = share.first; next < share.end; next++) {
        int64_t row = row_at(&job, job.index_dtype == KILN_I64, next);
        if (row < share.first_row || row >= share.end_row)
            continue;
        V *to = (V *)share.target + row * job.inner;
        if (job.repeated) {
            for (size_t i = 0; i < count; i++)
                to[i] = put(to[i], *values, 0);
        } else {
            EACH (i)
                to[i] = put(to[i], (values + next * job.inner)[i], 0);
        }
    }
}

INLINE void TYPED(scatter_by)(TYPED(putting) * put, const kiln_scatter_job *job,
                              const kiln_scatter_share *share)
{
    if (job->inner > 1 || share->end_row - share->first_row < job->rows)
        TYPED(scatter_rows)(put, *job, *share);
    else if (job->index_dtype == KILN_I64)
        TYPED(scatter_singles)(put, *job, *share, true);
    else
        TYPED(scatter_singles)(put, *job, *share, false);
}

#ifdef IS_UNSIGNED
INLINE V TYPED(second)(V element UNUSED, V value, V unused UNUSED)
{
    return value;
}

static void TYPED(replace)(const kiln_scatter_job *job, const kiln_scatter_share *share)
{
    TYPED(scatter_by)(TYPED(second), job, share);
}
#endif

#ifdef IS_WIDE
static void TYPED(scatter)(const kiln_scatter_job *job, const kiln_scatter_share *share)
{
    if (job->op == KILN_OP_ADD)
        TYPED(scatter_by)(TYPED(body_ADD), job, share);
    else if (job->op == KILN_OP_MULTIPLY)
        TYPED(scatter_by)(TYPED(body_MULTIPLY), job, share);
    else if (job->op == KILN_OP_MAXIMUM)
        TYPED(scatter_by)(TYPED(body_MAXIMUM), job, share);
    else
        TYPED(scatter_by)(TYPED(body_MINIMUM), job, share);
}
#endif
