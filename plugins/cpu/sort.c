/* Stable sorting by an unstable quicksort. Keys alone become integers that order as they do, and equal ones
 * are then alike, but for zeros and NaNs, which are copied over afterwards. For positions, each key is packed
 * with its own into 64 bits; where that leaves too few bits for the key, each run that ties is packed and
 * sorted again. */
#include "loops.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Short rows are taken in batches of this many keys, which stay in the second-level cache through each
       step. */
    BATCH_KEYS = 16384,
    /* A row of this length takes long enough to be shared among the threads, if there are few rows. */
    SHARED_ROW = 65536,
    ROWS_FOR_EACH_THREAD = 4,
    /* Reading a vector that overlaps one just written stalls, so rows are sorted in turns, this many keys
       apart. */
    TURN_KEYS = 32
};

uint64_t kiln_lane_orders[256];

static void fill_lane_orders(void)
{
    for (unsigned set = 0; set < 256; set++)
        for (unsigned turn = 0, placed = 0; turn < 16; turn++)
            if ((set >> turn % 8 & 1) == turn / 8)
                kiln_lane_orders[set] |= (uint64_t)(turn % 8) << 8 * placed++;
}

/* Whole rows, from element `first` to `end`; if `shared`, all threads work on each step. */
typedef struct batch {
    const kiln_sort_job *job;
    const kiln_sort_loops *loops; /* for the keys' width */
    int64_t first, end;
    bool shared;
    kiln_packing packing;
    atomic_bool *lossy;
    void (*step)(const struct batch *batch, int64_t first, int64_t end);
} batch;

static void step_on_share(const void *context, int64_t share, int worker KILN_CPU_UNUSED)
{
    const batch *work = context;
    int64_t count = work->end - work->first;
    work->step(work, work->first + kiln_cpu_share(count, share, kiln_cpu.threads),
               work->first + kiln_cpu_share(count, share + 1, kiln_cpu.threads));
}

static void run_step(batch *work, void (*step)(const batch *batch, int64_t first, int64_t end))
{
    work->step = step;
    if (work->shared)
        kiln_cpu_run_groups(kiln_cpu.threads, step_on_share, work);
    else
        step(work, work->first, work->end);
}

static void sort_ranks(const batch *work, void *ranks, size_t size, int64_t count, kiln_sort_focus focus)
{
    const kiln_sort_loops *loops = kiln_cpu.isa->loops->sort[size / 8];
    kiln_sort_range range = {ranks,
                             count,
                             focus.first,
                             focus.end,
                             size == 4 ? INT32_MIN : INT64_MIN,
                             size == 4 ? INT32_MAX : INT64_MAX};
    if (work->shared && count >= SHARED_ROW)
        kiln_cpu_sort_together(loops, size, range);
    else
        loops->sort(&range);
}

static void for_each_row(const batch *work, void (*sort_row)(const batch *work, int64_t first))
{
    int64_t length = work->job->length, step = (TURN_KEYS + length - 1) / length * length;
    for (int64_t turn = work->first; turn < work->first + step; turn += length)
        for (int64_t row = turn; row < work->end; row += step)
            sort_row(work, row);
}

static void sort_encoded_row(const batch *work, int64_t first)
{
    const kiln_sort_job *job = work->job;
    size_t size = kiln_dtypes[job->dtype].size;
    sort_ranks(work, (char *)job->sorted + (size_t)first * size, size, job->length,
               job->focus.end ? job->focus : (kiln_sort_focus){0, job->wanted});
}

static void encode(const batch *work, int64_t first, int64_t end)
{
    if (work->loops->encode(work->job, first, end))
        *work->lossy = true;
}

static void decode(const batch *work, int64_t first, int64_t end)
{
    work->loops->decode(work->job, first, end);
}

static void sort_keys(batch work)
{
    const kiln_sort_job *job = work.job;
    atomic_bool lossy = false;
    work.lossy = &lossy;
    run_step(&work, encode);
    for_each_row(&work, sort_encoded_row);
    run_step(&work, decode);
    for (int64_t row = work.first; lossy && row < work.end; row += job->length)
        work.loops->restore(job, row, row + job->length);
}

/* A -0 or a NaN is restored from the keys, so a batch that has any is sorted from a copy. False if there is
 * no memory for that. */
static bool sort_floats_in_place(batch work)
{
    kiln_sort_job job = *work.job;
    size_t size = kiln_dtypes[job.dtype].size, bytes = (size_t)(work.end - work.first) * size;
    char *own = (char *)job.sorted + (size_t)work.first * size, *copy = NULL;
    atomic_bool lossy = false;
    job.sorted = NULL;
    job.keys = own;
    work = (batch){&job, work.loops, 0, work.end - work.first, work.shared, .lossy = &lossy};
    run_step(&work, encode);
    if (lossy && !(copy = malloc(bytes)))
        return false;
    job.sorted = own;
    job.keys = copy ? memcpy(copy, own, bytes) : own;
    sort_keys(work);
    free(copy);
    return true;
}

static int64_t position_mask(kiln_packing packing)
{
    return ((int64_t)1 << packing.bits) - 1;
}

/* Sorts packed keys. Each level of the recursion takes the next 64 - bits bits of the keys. */
static void sort_packed(const batch *work, int64_t first, int64_t end, int64_t wanted, kiln_packing packing)
{
    int64_t *order = work->job->order, mask = position_mask(packing), last = first + wanted - 1;
    sort_ranks(work, order + first, sizeof *order, end - first, (kiln_sort_focus){0, wanted});
    if (packing.shift == 0)
        return;
    if (last + 1 < end) /* the keys that tie with the last wanted one may be anywhere in the rest */
        end = last + 1 +
              kiln_cpu.isa->loops->sort[1]->partition(order + last + 1, end - last - 1, order[last] | mask);
    int shift = packing.shift - (64 - packing.bits);
    packing.shift = shift > 0 ? shift : 0;
    for (int64_t run = first, next; run < end; run = next) {
        for (next = run + 1; next < end && (order[next] | mask) == (order[run] | mask);)
            next++;
        if (next - run > 1) {
            work->loops->pack(work->job, run, next, work->first, packing, true);
            sort_packed(work, run, next, kiln_cpu_lesser(next, last + 1) - run, packing);
        }
    }
}

static void sort_packed_row(const batch *work, int64_t first)
{
    sort_packed(work, first, first + work->job->length, work->job->wanted, work->packing);
}

static void pack(const batch *work, int64_t first, int64_t end)
{
    work->loops->pack(work->job, first, end, work->first, work->packing, false);
}

static void unpack(const batch *work, int64_t first, int64_t end)
{
    int64_t *order = work->job->order, length = work->job->length, mask = position_mask(work->packing);
    for (int64_t row = first - first % length; row < end; row += length) {
        int64_t stop = kiln_cpu_lesser(row + work->job->wanted, end), skipped = row - work->first;
#pragma omp simd
        for (int64_t i = row > first ? row : first; i < stop; i++)
            order[i] = (order[i] & mask) - skipped;
    }
}

/* The packing that keeps the most of the batch's keys. */
static kiln_packing choose_packing(const batch *work)
{
    int bits = 64 - __builtin_clzll((uint64_t)(work->end - work->first));
    if (8 * kiln_dtypes[work->job->dtype].size + bits <= 64)
        return (kiln_packing){0, 0, bits};
    kiln_key_bounds bounds = work->loops->bound(work->job, work->first, work->end);
    int excess = bits - __builtin_clzll((bounds.most - bounds.least) | 1);
    return (kiln_packing){bounds.least, excess > 0 ? excess : 0, bits};
}

static void sort_positions(batch work)
{
    work.packing = choose_packing(&work);
    run_step(&work, pack);
    for_each_row(&work, sort_packed_row);
    run_step(&work, unpack);
}

/* False if memory ran out. */
static bool sort_rows(const kiln_sort_job *job, int64_t first_row, int64_t rows, bool shared)
{
    batch work = {.job = job,
                  .loops = kiln_cpu.isa->loops->sort[kiln_dtypes[job->dtype].size / 8],
                  .first = first_row * job->length,
                  .end = (first_row + rows) * job->length,
                  .shared = shared};
    if (kiln_cpu_sort_by_counting(job, work.loops, work.first, work.end, shared))
        return true;
    if (job->order)
        sort_positions(work);
    else if (job->sorted == job->keys && kiln_dtype_is(job->dtype, KILN_CLASS_FLOAT))
        return sort_floats_in_place(work);
    else
        sort_keys(work);
    return true;
}

static int64_t rows_in_batch(const kiln_sort_job *job)
{
    return (BATCH_KEYS + job->length - 1) / job->length;
}

typedef struct batches {
    const kiln_sort_job *job;
    atomic_bool *failed;
} batches;

static void sort_batch(const void *context, int64_t number, int worker KILN_CPU_UNUSED)
{
    const batches *all = context;
    int64_t rows = rows_in_batch(all->job);
    if (!sort_rows(all->job, number * rows, kiln_cpu_lesser(rows, all->job->rows - number * rows), false))
        *all->failed = true;
}

kiln_status kiln_cpu_sort(void *device KILN_CPU_UNUSED, const kiln_sort_job *job)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_lane_orders);
    atomic_bool failed = false;
    if (kiln_cpu.threads > 1 && job->length >= SHARED_ROW &&
        job->rows < ROWS_FOR_EACH_THREAD * kiln_cpu.threads)
        for (int64_t row = 0; row < job->rows && !failed; row++)
            failed = !sort_rows(job, row, 1, true);
    else
        kiln_cpu_run_groups((job->rows + rows_in_batch(job) - 1) / rows_in_batch(job), sort_batch,
                            &(batches){job, &failed});
    return failed ? kiln_cpu_fail_memory() : KILN_OK;
}
