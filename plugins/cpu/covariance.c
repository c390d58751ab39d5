/* Covariance matrices. A thread takes a square of the result, on or below the diagonal. It centres the
 * samples as it packs them into panels of its own, so no centred copy is stored and threads share only what
 * they read. Each strip of the square is scaled and mirrored while it is in the cache. */
#include "loops.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    /* In vectors: a square that repays its packing, one that barely does, and the width of a strip. */
    MOST_SIDE = 32,
    LEAST_SIDE = 4,
    STRIP = 4,
    /* Terms in one sweep over a square, whose panels stay in a core's second-level cache. */
    MOST_DEPTH = 320
};

typedef struct triangle {
    const kiln_covariance_job *job;
    const kiln_product_loops *loops;
    int64_t vectors, squares; /* along a side of the result */
    int64_t depth;
    int64_t rows[MOST_SIDE * KILN_CPU_ALIGNMENT / sizeof(float)], terms[MOST_DEPTH];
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

/* The sides are in vectors. With a single sweep, each strip takes the place of the one before. */
static bool multiply_square(const triangle *t, int64_t top, int64_t bottom, int64_t left, int64_t right)
{
    const kiln_covariance_job *job = t->job;
    int64_t lanes = t->loops->lanes, height = bottom - top, strip_vectors = height * lanes * STRIP;
    int64_t kept = job->count > t->depth ? kiln_divide_up(right - left, STRIP) : 1;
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
                        .pitch = STRIP * lanes};
    for (int64_t term = 0; term < job->count; term += t->depth, strip.accumulate = true) {
        strip.depth = kiln_lesser(t->depth, job->count - term);
        pack(t, tall, top, bottom, term, strip.depth);
        for (int64_t column = left; column < right; column += STRIP) {
            int64_t row = kiln_larger(top, column);
            strip.rows = kiln_lesser(bottom * lanes, job->variables) - row * lanes;
            strip.vectors = kiln_lesser(STRIP, right - column);
            strip.a_rows = t->rows + (row - top) * lanes;
            strip.sums = vector_at(t, sums, (column - left) / STRIP % kept * strip_vectors);
            if (top == left) {
                strip.b = vector_at(t, tall, (column - left) * t->depth);
                multiply_to_diagonal(t->loops, strip);
            } else {
                pack(t, wide, column, column + strip.vectors, term, strip.depth);
                t->loops->multiply(&strip);
            }
            if (term + strip.depth == job->count)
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
    int64_t distance = t->squares - 1, across = group, edge[4];
    for (; across >= t->squares - distance; distance--)
        across -= t->squares - distance;
    for (int i = 0; i < 4; i++)
        edge[i] = kiln_cpu_share(t->vectors, across + (i < 2 ? distance : 0) + i % 2, t->squares);
    if (!multiply_square(t, edge[0], edge[1], edge[2], edge[3]))
        t->failed = true;
}

kiln_status kiln_cpu_covariance(void *device KILN_CPU_UNUSED, const kiln_covariance_job *job)
{
    triangle t = {job, .loops = kiln_cpu.isa->loops->products[job->dtype == KILN_F64]};
    int64_t lanes = t.loops->lanes;
    t.vectors = kiln_divide_up(job->variables, lanes);
    t.depth = kiln_even_piece(job->count, MOST_DEPTH);
    t.squares = kiln_divide_up(t.vectors, MOST_SIDE);
    while (!kiln_is_balanced(t.squares * t.squares, 2 * kiln_cpu.threads) &&
           t.vectors / (t.squares + 1) >= LEAST_SIDE && kiln_cpu.threads > 1)
        t.squares++;
    for (int64_t panel = 0; panel < kiln_divide_up(t.vectors, t.squares); panel++)
        for (int64_t lane = 0; lane < lanes; lane++)
            t.rows[panel * lanes + lane] = panel * t.depth * lanes + lane;
    for (int64_t term = 0; term < t.depth; term++)
        t.terms[term] = term * lanes;
    kiln_cpu_run_groups(t.squares * (t.squares + 1) / 2, run_square, &t);
    return t.failed ? kiln_cpu_fail_memory() : KILN_OK;
}
