/* Spreads a scatter over the threads in two ways. Values that far outnumber the target's rows are cut into
 * parts, each combined into a table of its own; the number of parts depends on the sizes alone. And the
 * target's rows are cut into ranges, each of which takes its values in order, so that those do not show in
 * the result. */
#include "loops.h"

#include <stdlib.h>

enum {
    /* A part has at least this many values for each row of its table, and this many elements. */
    PART_REUSE = 4,
    PART_ELEMENTS = 1 << 16,
    MOST_PARTS = 32,
    /* The thread of every range reads every position. That pays for rows of this length, or with this many
       ranges. */
    WIDE_ROW = 16,
    MANY_RANGES = 8,
    /* Elements that are merged at once, and so stay in the first-level cache. */
    MERGE_ELEMENTS = 2048
};

typedef struct scatter {
    const kiln_scatter_job *job;
    char *tables; /* for a wave of parts; the very first part uses the target */
    size_t size, table_bytes;
    int64_t parts, ranges;
    int64_t first_part, end_part; /* of the wave */
} scatter;

static char *table_of(const scatter *work, int64_t part)
{
    return part ? work->tables + (size_t)(work->end_part - 1 - part) * work->table_bytes : work->job->target;
}

static void run_share(const void *context, int64_t task, int worker KILN_CPU_UNUSED)
{
    const scatter *work = context;
    const kiln_scatter_job *job = work->job;
    int64_t part = work->first_part + task / work->ranges, range = task % work->ranges;
    kiln_scatter_share share = {table_of(work, part), kiln_cpu_share(job->count, part, work->parts),
                                kiln_cpu_share(job->count, part + 1, work->parts),
                                kiln_cpu_share(job->rows, range, work->ranges),
                                kiln_cpu_share(job->rows, range + 1, work->ranges)};
    if (part > 0) {
        kiln_cell neutral = kiln_cell_of(kiln_op_neutral(job->op, job->dtype), job->dtype);
        kiln_cpu.isa->loops->move[work->size]->spread(
            table_of(work, part) + (size_t)(share.first_row * job->inner) * work->size, &neutral,
            (size_t)((share.end_row - share.first_row) * job->inner));
    }
    if (job->replace)
        kiln_cpu.isa->loops->move[work->size]->replace(job, &share);
    else
        kiln_cpu.isa->loops->typed[job->dtype]->combining->scatter(job, &share);
}

static void merge_tables(const void *context, int64_t task, int worker KILN_CPU_UNUSED)
{
    const scatter *work = context;
    const kiln_scatter_job *job = work->job;
    int64_t elements = job->rows * job->inner, end = kiln_cpu_lesser(elements, (task + 1) * PART_ELEMENTS);
    for (int64_t first = task * PART_ELEMENTS; first < end; first += MERGE_ELEMENTS) {
        size_t skip = (size_t)first * work->size;
        char *target = table_of(work, 0) + skip;
        for (int64_t part = work->first_part ? work->first_part : 1; part < work->end_part; part++)
            kiln_cpu.isa->loops->typed[job->dtype]->apply[job->op](
                target, target, table_of(work, part) + skip, target,
                (size_t)kiln_cpu_lesser(MERGE_ELEMENTS, end - first));
    }
}

static int64_t count_parts(const kiln_scatter_job *job)
{
    /* A part's own product can overflow where the running one does not. */
    if (job->replace || job->op == KILN_OP_MULTIPLY)
        return 1;
    int64_t most =
        kiln_cpu_lesser(job->count / job->rows / PART_REUSE, job->count * job->inner / PART_ELEMENTS);
    int64_t parts = 1;
    while (2 * parts <= most && parts < MOST_PARTS)
        parts *= 2;
    return parts;
}

kiln_status kiln_cpu_scatter(void *device KILN_CPU_UNUSED, const kiln_scatter_job *job)
{
    scatter work = {.job = job, .size = kiln_dtypes[job->dtype].size, .parts = count_parts(job)};
    int64_t elements = job->rows * job->inner;
    work.ranges = kiln_cpu_lesser((kiln_cpu.threads + work.parts - 1) / work.parts, job->rows);
    if (job->count * job->inner < 2 * PART_ELEMENTS || (job->inner < WIDE_ROW && work.ranges < MANY_RANGES))
        work.ranges = 1;
    work.table_bytes = kiln_cpu_round_up((size_t)elements * work.size, KILN_CPU_ALIGNMENT);
    /* Only as many tables as there are threads exist at once. */
    int64_t wave = kiln_cpu.threads;
    size_t bytes = (size_t)kiln_cpu_lesser(work.parts - 1, wave) * work.table_bytes;
    if (bytes && !(work.tables = aligned_alloc(KILN_CPU_ALIGNMENT, bytes)))
        return kiln_cpu_fail_memory();
    for (; work.first_part < work.parts; work.first_part = work.end_part) {
        work.end_part = kiln_cpu_lesser(work.first_part + wave, work.parts);
        kiln_cpu_run_groups((work.end_part - work.first_part) * work.ranges, run_share, &work);
        if (work.end_part > 1)
            kiln_cpu_run_groups((elements + PART_ELEMENTS - 1) / PART_ELEMENTS, merge_tables, &work);
    }
    free(work.tables);
    return KILN_OK;
}
