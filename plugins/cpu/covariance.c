/* Covariance matrices. A thread takes a square of the result, on or below the diagonal. It centres the
 * samples as it packs them into panels of its own, so no centred copy is stored and threads share only what
 * they read. Each strip of the square is scaled and mirrored while it is in the cache. Long rows are also
 * cut into shares, whose sums are kept and then added in order. A few variables would leave a panel mostly
 * empty, so there the lanes follow the terms. */
#include "loops.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The side of a square that repays its packing; and in vectors, that of one that barely does, and the
     * width of a strip. */
    MOST_SIDE_BYTES = 2048,
    LEAST_SIDE = 4,
    STRIP = 4,
    /* Terms in one sweep over a square, whose panels stay in a core's second-level cache. */
    MOST_DEPTH = 320,
    /* A share has so many terms for each variable, so that its sums cost little, and at least a short sweep.
     */
    SHARE_TERMS_PER_VARIABLE = 4,
    LEAST_SHARE_TERMS = 256,
    MOST_SHARES = 64,
    /* Summing in pairs ends with a total of the lanes for each. Terms that lie apart are gathered, which pays
     * for fewer variables; and centring a variable costs as much as half this many pairs. */
    LEAST_PAIRED_SHARE_TERMS = 1024,
    MOST_PAIRED_APART = 11,
    CENTRING_PAIRS = 16,
    /* Products of vectors that take some five microseconds, which pays for another thread; and the vectors of
     * sums that do. */
    LEAST_SPREAD_WORK = 1 << 15,
    LEAST_SPREAD_SUMS = 1 << 13
};

typedef struct triangle {
    const kiln_covariance_job *job;
    const kiln_product_loops *loops;
    int64_t vectors, squares; /* along a side of the result */
    int64_t depth, shares;
    void *partial; /* with several shares, a square of whole vectors for each */
    int64_t rows[MOST_SIDE_BYTES / sizeof(float)], terms[MOST_DEPTH];
    atomic_bool failed;
} triangle;

static void *vector_at(const triangle *t, const void *first, int64_t number)
{
    return kiln_element_at(t->loops, first, number * t->loops->lanes);
}

/* The panels from `first` up to `end`, for `depth` terms. */
static void pack(const triangle *t, void *panels, int64_t first, int64_t end, int64_t term, int64_t depth)
{
    for (int64_t panel = first; panel < end; panel++)
        t->loops->pack_centred(t->job, panel * t->loops->lanes, term, depth,
                               vector_at(t, panels, (panel - first) * t->depth));
}

/* Of a strip whose corner is on the diagonal, the first rows go only as far as that. */
static void multiply_to_diagonal(const kiln_product_loops *loops, kiln_block strip)
{
    int64_t vectors = strip.vectors, left = strip.rows;
    for (strip.vectors = 1; strip.vectors <= vectors; strip.vectors++, left -= strip.rows) {
        strip.rows = strip.vectors == vectors ? left : loops->lanes;
        loops->multiply(&strip);
        strip.a_rows += strip.rows;
        strip.sums = kiln_element_at(loops, strip.sums, strip.rows * strip.pitch);
    }
}

static void *partial_at(const triangle *t, int64_t share, int64_t row, int64_t vector)
{
    return vector_at(t, t->partial, (share * t->vectors * t->loops->lanes + row) * t->vectors + vector);
}

/* The sides are in vectors. With a single sweep, each strip takes the place of the one before. */
static bool multiply_square(const triangle *t, int64_t share, int64_t top, int64_t bottom, int64_t left,
                            int64_t right)
{
    const kiln_covariance_job *job = t->job;
    int64_t lanes = t->loops->lanes, height = bottom - top, strip_vectors = height * lanes * STRIP;
    int64_t kept = t->partial ? 0 : job->count > t->depth ? kiln_divide_up(right - left, STRIP) : 1;
    int64_t vectors = (height + STRIP) * t->depth + kept * strip_vectors;
    void *tall =
        aligned_alloc(KILN_CPU_ALIGNMENT,
                      kiln_cpu_round_up((size_t)(vectors * lanes * t->loops->size), KILN_CPU_ALIGNMENT));
    if (!tall)
        return false;
    void *wide = vector_at(t, tall, height * t->depth), *sums = vector_at(t, wide, STRIP * t->depth);
    kiln_block strip = {.a = tall,
                        .b = wide,
                        .a_terms = t->terms,
                        .b_terms = t->terms,
                        .b_step = t->depth * lanes,
                        .pitch = (t->partial ? t->vectors : STRIP) * lanes};
    int64_t end = kiln_cpu_share(job->count, share + 1, t->shares);
    for (int64_t term = kiln_cpu_share(job->count, share, t->shares); term < end;
         term += t->depth, strip.accumulate = true) {
        strip.depth = kiln_lesser(t->depth, end - term);
        pack(t, tall, top, bottom, term, strip.depth);
        for (int64_t column = left; column < right; column += STRIP) {
            int64_t row = kiln_larger(top, column);
            strip.rows = kiln_lesser(bottom * lanes, job->variables) - row * lanes;
            strip.vectors = kiln_lesser(STRIP, right - column);
            strip.a_rows = t->rows + (row - top) * lanes;
            strip.sums = t->partial ? partial_at(t, share, row * lanes, column)
                                    : vector_at(t, sums, (column - left) / STRIP % kept * strip_vectors);
            if (top == left) {
                strip.b = vector_at(t, tall, (column - left) * t->depth);
                multiply_to_diagonal(t->loops, strip);
            } else {
                pack(t, wide, column, column + strip.vectors, term, strip.depth);
                t->loops->multiply(&strip);
            }
            if (!t->partial && term + strip.depth == end)
                t->loops->publish(job, &strip, row * lanes, column * lanes);
        }
    }
    free(tall);
    return true;
}

/* The squares on the diagonal are half the work, and come last, so that the threads end together. */
static void run_square(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    triangle *t = (triangle *)context;
    int64_t distance = t->squares - 1, across = group / t->shares, edge[4];
    for (; across >= t->squares - distance; distance--)
        across -= t->squares - distance;
    for (int i = 0; i < 4; i++)
        edge[i] = kiln_cpu_share(t->vectors, across + (i < 2 ? distance : 0) + i % 2, t->squares);
    if (!multiply_square(t, group % t->shares, edge[0], edge[1], edge[2], edge[3]))
        t->failed = true;
}

/* For one vector's worth of rows. */
static void publish_shares(const void *context, int64_t panel, int worker KILN_CPU_UNUSED)
{
    const triangle *t = context;
    int64_t lanes = t->loops->lanes, row = panel * lanes;
    kiln_block block = {.rows = kiln_lesser(lanes, t->job->variables - row),
                        .vectors = panel + 1,
                        .sums = partial_at(t, 0, row, 0),
                        .pitch = t->vectors * lanes};
    kiln_apply_loop *add = kiln_cpu.isa->loops->typed[t->job->dtype]->apply[KILN_OP_ADD];
    for (int64_t i = row; i < row + block.rows; i++)
        for (int64_t share = 1; share < t->shares; share++) {
            void *total = partial_at(t, 0, i, 0);
            add(total, total, partial_at(t, share, i, 0), total, (size_t)(block.vectors * lanes));
        }
    t->loops->publish(t->job, &block, row, 0);
}

static void run_tasks(bool spreads, int64_t tasks, kiln_cpu_work *work, const triangle *t)
{
    if (spreads)
        kiln_cpu_run_groups(tasks, work, t);
    for (int64_t task = 0; !spreads && task < tasks; task++)
        work(t, task, 0);
}

static void run_pairs(const void *context, int64_t share, int worker KILN_CPU_UNUSED)
{
    const triangle *t = context;
    int64_t count = t->job->count, runs = kiln_divide_up(count, KILN_PAIRED_TERMS);
    int64_t pitch = t->vectors * t->loops->lanes;
    void *sums = memset(partial_at(t, share, 0, 0), 0, (size_t)(t->job->variables * pitch * t->loops->size));
    t->loops->sum_pairs(t->job, kiln_cpu_share(runs, share, t->shares) * KILN_PAIRED_TERMS,
                        kiln_lesser(kiln_cpu_share(runs, share + 1, t->shares) * KILN_PAIRED_TERMS, count),
                        sums, pitch);
}

static void multiply_squares(triangle *t)
{
    int64_t lanes = t->loops->lanes, count = t->job->count;
    t->depth = kiln_even_piece(kiln_divide_up(count, t->shares), MOST_DEPTH);
    t->squares = kiln_divide_up(t->vectors, MOST_SIDE_BYTES / (lanes * t->loops->size));
    bool spreads = (double)(t->vectors * t->vectors * lanes) * (double)count / 2 >= LEAST_SPREAD_WORK &&
                   kiln_cpu.threads > 1;
    /* Counted in halves of a square, since one on the diagonal is such. */
    while (
        spreads &&
        !kiln_is_balanced(t->squares * t->squares * t->shares, (t->squares > 1 ? 2 : 1) * kiln_cpu.threads) &&
        t->vectors / (t->squares + 1) >= LEAST_SIDE)
        t->squares++;
    for (int64_t panel = 0; panel < kiln_divide_up(t->vectors, t->squares); panel++)
        for (int64_t lane = 0; lane < lanes; lane++)
            t->rows[panel * lanes + lane] = panel * t->depth * lanes + lane;
    for (int64_t term = 0; term < t->depth; term++)
        t->terms[term] = term * lanes;
    run_tasks(spreads, t->squares * (t->squares + 1) / 2 * t->shares, run_square, t);
}

kiln_status kiln_cpu_covariance(void *device KILN_CPU_UNUSED, const kiln_covariance_job *job)
{
    triangle t = {job, .loops = kiln_cpu.isa->loops->products[job->dtype == KILN_F64], .shares = 1};
    int64_t lanes = t.loops->lanes, side = job->variables;
    bool paired = job->count >= KILN_PAIRED_TERMS &&
                  side <= (job->samples.across == 1 ? KILN_MOST_PAIRED : MOST_PAIRED_APART);
    int64_t least =
        paired ? LEAST_PAIRED_SHARE_TERMS : kiln_larger(SHARE_TERMS_PER_VARIABLE * side, LEAST_SHARE_TERMS);
    t.vectors = kiln_divide_up(side, lanes);
    while (t.shares < MOST_SHARES && job->count / (2 * t.shares) >= least)
        t.shares *= 2;
    if (paired || t.shares > 1) {
        size_t bytes = (size_t)(t.shares * t.vectors * t.vectors * lanes * lanes * t.loops->size);
        if (!(t.partial = aligned_alloc(KILN_CPU_ALIGNMENT, kiln_cpu_round_up(bytes, KILN_CPU_ALIGNMENT))))
            return kiln_cpu_fail_memory();
    }
    if (paired)
        run_tasks(side * (side + CENTRING_PAIRS) / 2 * (job->count / lanes) >= LEAST_SPREAD_WORK, t.shares,
                  run_pairs, &t);
    else
        multiply_squares(&t);
    if (t.partial && !t.failed)
        run_tasks(t.shares * t.vectors * t.vectors * lanes / 2 >= LEAST_SPREAD_SUMS, t.vectors,
                  publish_shares, &t);
    free(t.partial);
    return t.failed ? kiln_cpu_fail_memory() : KILN_OK;
}
