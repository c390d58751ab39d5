/* Sorts integers that lie close together, as labels and narrow types do, by counting them. The threads that
 * share a row each count a part of it in a table of their own. */
#include "barriers.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A look at this many keys rules out most that are spread wide. */
    PROBE_KEYS = 64,
    /* Positions go to as many places at once as there are values, and those must stay in the cache. */
    MOST_PLACES = 4096,
    SHORTEST_ORDERED_ROW = 64,
    /* Keys alone are written in runs, which must be this long to beat the quicksort. */
    MOST_VALUES = 65536,
    SHORTEST_RUN = 8
};

typedef struct counting {
    const kiln_sort_job *job;
    const kiln_sort_loops *loops;
    int64_t shares, values;
    int64_t pitch; /* from table to table, in whole cache lines */
    kiln_key_bounds bounds, *each_bounds;
    int64_t first, end, *tables;
} counting;

static int64_t share_start(const counting *work, int64_t share)
{
    return work->first + kiln_cpu_share(work->end - work->first, share, work->shares);
}

static void bound_share(const void *context, int64_t share, int worker KILN_CPU_UNUSED)
{
    const counting *work = context;
    work->each_bounds[share] =
        work->loops->bound(work->job, share_start(work, share), share_start(work, share + 1));
}

static void count_share(const void *context, int64_t share, int worker KILN_CPU_UNUSED)
{
    const counting *work = context;
    int64_t *table = memset(work->tables + share * work->pitch, 0, (size_t)work->values * sizeof *table);
    work->loops->count(work->job, share_start(work, share), share_start(work, share + 1), work->bounds.least,
                       table);
}

/* From counts to where each share's keys of each value start. */
static void find_starts(const counting *work)
{
    int64_t *const tables = work->tables, next = work->first;
    for (int64_t value = 0, values = work->values, pitch = work->pitch, end = work->shares * pitch;
         value < values; value++)
        for (int64_t at = value; at < end; at += pitch) {
            int64_t count = tables[at];
            tables[at] = next;
            next += count;
        }
}

static void write_share(const void *context, int64_t share, int worker KILN_CPU_UNUSED)
{
    const counting *work = context;
    int64_t first = share_start(work, share), end = share_start(work, share + 1);
    if (work->job->order)
        work->loops->place(work->job, first, end, work->first, work->bounds.least,
                           work->tables + share * work->pitch);
    else
        work->loops->fill(work->job, first, end, work->bounds.least, work->tables, work->values);
}

static void run_shares(const counting *work, kiln_cpu_work *step)
{
    if (work->shares == 1)
        step(work, 0, 0);
    else
        kiln_cpu_run_groups(work->shares, step, work);
}

/* Sets the bounds, if the keys span fewer than `most` values. */
static bool are_close(counting *work, uint64_t most)
{
    kiln_key_bounds each[KILN_SORT_MOST_THREADS],
        all =
            work->loops->bound(work->job, work->first, kiln_cpu_lesser(work->first + PROBE_KEYS, work->end));
    if (all.most - all.least >= most)
        return false;
    work->each_bounds = each;
    run_shares(work, bound_share);
    work->each_bounds = NULL;
    for (int64_t share = 0; share < work->shares; share++) {
        all.least = each[share].least < all.least ? each[share].least : all.least;
        all.most = each[share].most > all.most ? each[share].most : all.most;
    }
    work->bounds = all;
    return all.most - all.least < most;
}

bool kiln_cpu_sort_by_counting(const kiln_sort_job *job, const kiln_sort_loops *loops, int64_t first,
                               int64_t end, bool shared)
{
    counting work = {.job = job, .loops = loops, .first = first, .end = end, .shares = 1};
    if (job->length < SHORTEST_ORDERED_ROW || job->wanted < job->length / 2 ||
        kiln_dtype_is(job->dtype, KILN_CLASS_FLOAT))
        return false;
    if (shared)
        work.shares = kiln_cpu_lesser(kiln_cpu.threads, KILN_SORT_MOST_THREADS);
    int64_t most = job->order ? kiln_cpu_lesser(job->length, MOST_PLACES)
                              : kiln_cpu_lesser(job->length / SHORTEST_RUN, MOST_VALUES);
    if (!are_close(&work, (uint64_t)most))
        return false;
    work.values = (int64_t)(work.bounds.most - work.bounds.least) + 1;
    work.shares = kiln_cpu_lesser(work.shares, job->length / work.values);
    size_t bytes = kiln_cpu_round_up((size_t)work.values * sizeof *work.tables, KILN_CPU_ALIGNMENT);
    work.pitch = (int64_t)(bytes / sizeof *work.tables);
    if (!(work.tables = aligned_alloc(KILN_CPU_ALIGNMENT, bytes * (size_t)work.shares)))
        return false;
    for (; work.first < end; work.first += job->length) {
        work.end = work.first + job->length;
        run_shares(&work, count_share);
        find_starts(&work);
        run_shares(&work, write_share);
    }
    free(work.tables);
    return true;
}
