/* The scan, sort and scatter slots, and the loops that they take from each instruction set. */
#ifndef KILN_CPU_BARRIERS_H
#define KILN_CPU_BARRIERS_H

#include "cpu.h"
#include "kernel/jobs.h"

kiln_status kiln_cpu_scan(void *device, const kiln_scan_job *job);
kiln_status kiln_cpu_sort(void *device, const kiln_sort_job *job);
kiln_status kiln_cpu_scatter(void *device, const kiln_scatter_job *job);

static inline int64_t kiln_cpu_lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Where share `part` of `count` things starts, when they are cut into `parts`. */
static inline int64_t kiln_cpu_share(int64_t count, int64_t part, int64_t parts)
{
    return count / parts * part + count % parts * part / parts;
}

/* One element of 32 or 64 bits, at the start. */
typedef struct kiln_cell {
    uint64_t bits;
} kiln_cell;

static inline kiln_cell kiln_cell_of(uint64_t bits, kiln_dtype dtype)
{
    kiln_cell cell = {bits};
    if (kiln_dtypes[dtype].size == 4)
        __builtin_memcpy(&cell, &(uint32_t){(uint32_t)bits}, 4);
    return cell;
}

/* Consecutive elements of a scan along the last axis: a block of one row, or `rows` whole rows. */
typedef struct kiln_scan_block {
    int64_t first, count, rows;
    int64_t ahead;   /* if not 0, the elements this far on are fetched into the cache meanwhile */
    bool starts_row; /* its first element does */
    bool writes, streams;
    kiln_cell carry; /* all that comes before it in its row */
    kiln_cell total; /* set to its own total, since its last head */
    bool restarts;   /* set to whether it has a head */
    /* NULL, or a block whose total is found while this one is written. Both are whole vectors of one length,
     * with no heads, and the operation is not a product. */
    struct kiln_scan_block *partner;
} kiln_scan_block;

/* The widest strip of columns that one call scans: its totals stay in the first-level cache. */
enum { KILN_SCAN_STRIP = 1024 };

/* A share of a scatter: the values from `first` to `end`, those of them that go to these rows. */
typedef struct kiln_scatter_share {
    void *target;
    int64_t first, end, first_row, end_row;
} kiln_scatter_share;

typedef void kiln_scatter_loop(const kiln_scatter_job *job, const kiln_scatter_share *share);

/* For one type of 32 or 64 bits. */
typedef struct kiln_combining_loops {
    void (*scan_block)(const kiln_scan_job *job, kiln_scan_block *block);
    void (*scan_strip)(const kiln_scan_job *job, int64_t first, int64_t width);
    kiln_scatter_loop *scatter;
} kiln_combining_loops;

/* Signed integers that are to be sorted, all between `low` and `high`. Only those from `skipped` up to
 * `wanted` need end up right. */
typedef struct kiln_sort_range {
    void *ranks;
    int64_t count, skipped, wanted, low, high;
} kiln_sort_range;

static inline bool kiln_range_needs_sorting(const kiln_sort_range *range)
{
    return range->wanted > 0 && range->skipped < range->count && range->low < range->high;
}

/* Cuts a range of ranks of `size` bytes down to its `lower` ones, which are at most `pivot`, and returns the
 * rest. */
static inline kiln_sort_range kiln_range_split(kiln_sort_range *range, size_t size, int64_t lower,
                                               int64_t pivot)
{
    kiln_sort_range higher = {(char *)range->ranks + (size_t)lower * size,
                              range->count - lower,
                              range->skipped - lower,
                              range->wanted - lower,
                              pivot + 1,
                              range->high};
    range->count = lower;
    range->high = pivot;
    return higher;
}

/* How keys become 64-bit numbers that also hold their position: ((rank - base) >> shift) << bits | position.
 */
typedef struct kiln_packing {
    uint64_t base;
    int shift, bits;
} kiln_packing;

/* The least and the greatest of some keys' numbers under kiln_key_map. */
typedef struct kiln_key_bounds {
    uint64_t least, most;
} kiln_key_bounds;

/* For keys of one width. A key's "rank" is its number under kiln_key_map, stored with the top bit flipped so
 * that it sorts as a signed integer. */
typedef struct kiln_sort_loops {
    void (*sort)(const kiln_sort_range *range);
    /* A value, from `low` up to but not including `high`, near the median. */
    int64_t (*choose_pivot)(const kiln_sort_range *range);
    /* Moves the ranks that are at most `pivot` to the front, and returns how many they are. */
    int64_t (*partition)(void *ranks, int64_t count, int64_t pivot);

    /* The rest work on the job's elements from `first` to `end`. */

    /* Keys to ranks, in `sorted` unless that is NULL. Returns whether some key, a -0 or a NaN, cannot be had
     * back from its rank. */
    bool (*encode)(const kiln_sort_job *job, int64_t first, int64_t end);
    void (*decode)(const kiln_sort_job *job, int64_t first, int64_t end);
    /* Copies the zeros and NaNs of one row to their places in `sorted`, in order. */
    void (*restore)(const kiln_sort_job *job, int64_t first, int64_t end);
    kiln_key_bounds (*bound)(const kiln_sort_job *job, int64_t first, int64_t end);
    /* Fills `order` with packed keys, whose positions count from element `origin`. If `again`, each element's
     * key is the one at the position that it already holds. */
    void (*pack)(const kiln_sort_job *job, int64_t first, int64_t end, int64_t origin, kiln_packing packing,
                 bool again);

    /* For integers, with a table that has an entry for each number from `least`: adds up the keys; writes
     * each one's position, from `origin`, at its entry, which moves on; and writes runs of keys, which begin
     * at the entries. */
    void (*count)(const kiln_sort_job *job, int64_t first, int64_t end, uint64_t least, int64_t *table);
    void (*place)(const kiln_sort_job *job, int64_t first, int64_t end, int64_t origin, uint64_t least,
                  int64_t *table);
    void (*fill)(const kiln_sort_job *job, int64_t first, int64_t end, uint64_t least, const int64_t *table,
                 int64_t entries);
} kiln_sort_loops;

/* By the bytes in a vector; element 0 is for keys of 32 bits and element 1 for those of 64. */
extern const kiln_sort_loops *const kiln_sort_loops_16[2], *const kiln_sort_loops_32[2],
                                                               *const kiln_sort_loops_64[2];

/* For each set of 8 lanes, as bits, the lanes outside it and then those in it, one to a byte. kiln_cpu_sort
 * fills it in first. */
extern uint64_t kiln_lane_orders[256];

/* More threads than this gain little on one row, and it bounds the tables on the stack. */
enum { KILN_SORT_MOST_THREADS = 32 };

/* Sorts the rows from element `first` to `end`, on all threads if `shared`; or returns false, having changed
 * nothing, if their keys do not suit counting. */
bool kiln_cpu_sort_by_counting(const kiln_sort_job *job, const kiln_sort_loops *loops, int64_t first,
                               int64_t end, bool shared);

/* Sorts ranks of `size` bytes on all threads. */
void kiln_cpu_sort_together(const kiln_sort_loops *loops, size_t size, kiln_sort_range range);

#endif
