/* One quicksort on all threads, in place. While there are fewer ranges than threads, the threads partition
 * each range together; then each splits ranges of its own, until there are enough to even out the sorting. */
#include "barriers.h"

#include <string.h>

enum {
    RANGES_FOR_EACH_THREAD = 4,
    MOST_RANGES = 2 * RANGES_FOR_EACH_THREAD * KILN_SORT_MOST_THREADS,
    /* Enough to reach that many from even splits, with a few to spare for uneven ones. */
    MOST_ROUNDS = 10,
    /* A range, or a thread's share of one, that is shorter is not worth splitting here. */
    SHORT_RANGE = 8192,
    SWAP_BYTES = 2048
};

typedef struct sorting {
    const kiln_sort_loops *loops;
    size_t size;
    kiln_sort_range *ranges;
    int64_t count;
} sorting;

/* A range that the threads partition: each its own chunk, after which `misplaced` pairs of ranks change
 * sides. */
typedef struct shared_partition {
    const sorting *work;
    const kiln_sort_range *range;
    int64_t pivot, chunks, lower, misplaced;
    int64_t *middle; /* where each chunk's higher ranks start */
} shared_partition;

static char *rank_at(const sorting *work, const kiln_sort_range *range, int64_t position)
{
    return (char *)range->ranks + (size_t)position * work->size;
}

static int64_t chunk_start(const shared_partition *split, int64_t chunk)
{
    return kiln_cpu_share(split->range->count, chunk, split->chunks);
}

static void partition_chunk(const void *context, int64_t chunk, int worker KILN_CPU_UNUSED)
{
    const shared_partition *split = context;
    int64_t start = chunk_start(split, chunk);
    split->middle[chunk] =
        start + split->work->loops->partition(rank_at(split->work, split->range, start),
                                              chunk_start(split, chunk + 1) - start, split->pivot);
}

typedef struct stretch {
    int64_t start, count;
} stretch;

/* The chunk's ranks that are on the wrong side: its higher ones if `on_left`, else its lower ones. */
static stretch misplaced_in(const shared_partition *split, int64_t chunk, bool on_left)
{
    int64_t start = on_left ? split->middle[chunk] : chunk_start(split, chunk);
    int64_t end =
        on_left ? kiln_cpu_lesser(chunk_start(split, chunk + 1), split->lower) : split->middle[chunk];
    start = !on_left && start < split->lower ? split->lower : start;
    return (stretch){start, end > start ? end - start : 0};
}

/* The consecutive misplaced ranks of one side, from the one of that `number`. */
static stretch find_misplaced(const shared_partition *split, int64_t number, bool on_left)
{
    for (int64_t chunk = 0;; chunk++) {
        stretch found = misplaced_in(split, chunk, on_left);
        if (number < found.count)
            return (stretch){found.start + number, found.count - number};
        number -= found.count;
    }
}

static void swap_bytes(char *a, char *b, size_t bytes)
{
    char held[SWAP_BYTES];
    for (size_t done = 0; done < bytes; done += sizeof held) {
        size_t step = bytes - done < sizeof held ? bytes - done : sizeof held;
        memcpy(held, a + done, step);
        memcpy(a + done, b + done, step);
        memcpy(b + done, held, step);
    }
}

static void swap_share(const void *context, int64_t share, int worker KILN_CPU_UNUSED)
{
    const shared_partition *split = context;
    int64_t end = kiln_cpu_share(split->misplaced, share + 1, split->chunks);
    for (int64_t number = kiln_cpu_share(split->misplaced, share, split->chunks), count; number < end;
         number += count) {
        stretch left = find_misplaced(split, number, true), right = find_misplaced(split, number, false);
        count = kiln_cpu_lesser(kiln_cpu_lesser(left.count, right.count), end - number);
        swap_bytes(rank_at(split->work, split->range, left.start),
                   rank_at(split->work, split->range, right.start), (size_t)count * split->work->size);
    }
}

static int64_t partition_together(const sorting *work, const kiln_sort_range *range, int64_t pivot,
                                  int64_t threads)
{
    int64_t middle[KILN_SORT_MOST_THREADS];
    shared_partition split = {work, range, pivot, kiln_cpu_lesser(threads, range->count / SHORT_RANGE),
                              0,    0,     middle};
    kiln_cpu_run_groups(split.chunks, partition_chunk, &split);
    for (int64_t chunk = 0; chunk < split.chunks; chunk++)
        split.lower += middle[chunk] - chunk_start(&split, chunk);
    for (int64_t chunk = 0; chunk < split.chunks; chunk++)
        split.misplaced += misplaced_in(&split, chunk, true).count;
    kiln_cpu_run_groups(split.chunks, swap_share, &split);
    return split.lower;
}

/* Leaves the lower part of a range in its place, and puts the higher one `count` places on. */
static void split_range(const sorting *work, int64_t number, int64_t threads)
{
    kiln_sort_range *range = &work->ranges[number], *higher = range + work->count;
    *higher = (kiln_sort_range){0};
    if (range->count < SHORT_RANGE)
        return;
    int64_t pivot = work->loops->choose_pivot(range), lower = partition_together(work, range, pivot, threads);
    *higher = kiln_range_split(range, work->size, lower, pivot);
}

static void split_alone(const void *context, int64_t number, int worker KILN_CPU_UNUSED)
{
    split_range(context, number, 1);
}

static void sort_alone(const void *context, int64_t number, int worker KILN_CPU_UNUSED)
{
    const sorting *work = context;
    work->loops->sort(&work->ranges[number]);
}

void kiln_cpu_sort_together(const kiln_sort_loops *loops, size_t size, kiln_sort_range range)
{
    kiln_sort_range ranges[MOST_RANGES];
    ranges[0] = range;
    sorting work = {loops, size, ranges, 1};
    int64_t threads = kiln_cpu_lesser(kiln_cpu.threads, KILN_SORT_MOST_THREADS);
    for (int round = 0; round < MOST_ROUNDS && work.count < RANGES_FOR_EACH_THREAD * threads; round++) {
        if (work.count >= threads)
            kiln_cpu_run_groups(work.count, split_alone, &work);
        else
            for (int64_t number = 0; number < work.count; number++)
                split_range(&work, number, threads);
        int64_t made = 2 * work.count;
        work.count = 0;
        for (int64_t number = 0; number < made; number++)
            if (ranges[number].count > 1 && kiln_range_needs_sorting(&ranges[number]))
                ranges[work.count++] = ranges[number];
    }
    kiln_cpu_run_groups(work.count, sort_alone, &work);
}
