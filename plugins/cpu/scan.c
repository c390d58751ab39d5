/* Spreads a scan over the threads. A long row is cut into blocks of a fixed size, each scanned from the
 * totals of those before it, so the order of a sum is the same however many threads there are. */
#include "loops.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    /* A block is read twice, and stays in the second-level cache meanwhile, together with the next two. */
    BLOCK_BYTES = 64 << 10,
    /* Work for one thread that makes up for waking it. */
    TASK_BYTES = 256 << 10,
    /* A result of this size would leave the cache before it is read. */
    STREAM_BYTES = 16 << 20,
    /* The narrowest strip of columns that gets a thread: several cache lines of each row. */
    STRIP_BYTES = 256,
    /* Looks at a block's total before giving up the processor: about the time that a block takes. */
    PATIENCE = 20000
};

typedef struct published {
    kiln_cell total;
    bool restarts;
    atomic_bool ready;
} published;

typedef struct scan {
    const kiln_scan_job *job;
    const kiln_typed_loops *loops;
    int64_t size, block_length, blocks, tasks, strip;
    kiln_cell neutral;
    bool streams;
    /* For threads that share one row. */
    int64_t row;
    published *board;
    atomic_int_least64_t *tickets;
} scan;

static kiln_scan_block block_at(const scan *work, int64_t row, int64_t number)
{
    int64_t length = work->job->extents.length, into_row = number * work->block_length;
    return (kiln_scan_block){.first = row * length + into_row,
                             .count = kiln_cpu_lesser(work->block_length, length - into_row),
                             .rows = 1,
                             .starts_row = number == 0,
                             .carry = work->neutral};
}

static void carry_on(const scan *work, kiln_cell *carry, kiln_cell total, bool restarts)
{
    if (restarts)
        *carry = total;
    else
        work->loops->apply[work->job->op](carry, carry, &total, carry, 1);
}

static void scan_whole_rows(const void *context, int64_t task, int worker KILN_CPU_UNUSED)
{
    const scan *work = context;
    int64_t row = kiln_cpu_share(work->job->extents.outer, task, work->tasks);
    int64_t end = kiln_cpu_share(work->job->extents.outer, task + 1, work->tasks);
    int64_t together = work->blocks == 1 ? end - row : 1;
    for (; row < end; row += together) {
        kiln_cell carry = work->neutral;
        for (int64_t number = 0; number < work->blocks; number++) {
            kiln_scan_block block = block_at(work, row, number);
            block.rows = together;
            block.carry = carry;
            block.writes = true;
            block.streams = work->streams;
            work->loops->combining->scan_block(work->job, &block);
            carry_on(work, &carry, block.total, block.restarts);
        }
    }
}

static const published *wait_for(const published *entry)
{
    for (int looks = 0; !atomic_load_explicit(&entry->ready, memory_order_acquire); looks++)
        if (looks == PATIENCE) {
            sched_yield();
            looks = 0;
        }
    return entry;
}

static bool is_whole(const scan *work, int64_t number)
{
    return (number + 1) * work->block_length <= work->job->extents.length;
}

/* `known` is the block, if its total has been found already. */
static void publish(const scan *work, int64_t number, const kiln_scan_block *known)
{
    if (number >= work->blocks)
        return;
    kiln_scan_block block = known ? *known : block_at(work, work->row, number);
    if (!known)
        work->loops->combining->scan_block(work->job, &block);
    work->board[number].total = block.total;
    work->board[number].restarts = block.restarts;
    atomic_store_explicit(&work->board[number].ready, true, memory_order_release);
}

/* A thread has three blocks in hand, so that memory never waits for arithmetic: it writes the first while it
 * totals the second and fetches the third. Blocks are taken in order, and a thread waits only for totals that
 * come before all of its own, so the earliest block can always go on. */
static void scan_shared_row(const void *context, int64_t task KILN_CPU_UNUSED, int worker KILN_CPU_UNUSED)
{
    const scan *work = context;
    const bool pairs = !work->job->heads && work->job->op != KILN_OP_MULTIPLY;
    kiln_cell carry = work->neutral;
    int64_t carried = 0, number = atomic_fetch_add(work->tickets, 1);
    publish(work, number, NULL);
    for (int64_t next = atomic_fetch_add(work->tickets, 1), far; number < work->blocks;
         number = next, next = far) {
        for (; carried < number; carried++) {
            const published *earlier = wait_for(&work->board[carried]);
            carry_on(work, &carry, earlier->total, earlier->restarts);
        }
        far = atomic_fetch_add(work->tickets, 1);
        kiln_scan_block block = block_at(work, work->row, number), partner = block_at(work, work->row, next);
        block.ahead = is_whole(work, far) ? (far - number) * work->block_length : 0;
        block.partner = pairs && is_whole(work, next) ? &partner : NULL;
        block.carry = carry;
        block.writes = true;
        block.streams = work->streams;
        work->loops->combining->scan_block(work->job, &block);
        publish(work, next, block.partner);
    }
}

static kiln_status scan_rows_together(scan work)
{
    for (work.row = 0; work.row < work.job->extents.outer; work.row++) {
        atomic_int_least64_t tickets = 0;
        work.tickets = &tickets;
        work.board = calloc((size_t)work.blocks, sizeof *work.board);
        if (!work.board)
            return kiln_cpu_fail_memory();
        kiln_cpu_run_groups(kiln_cpu.threads, scan_shared_row, &work);
        free(work.board);
    }
    return KILN_OK;
}

static void scan_strips(const void *context, int64_t task, int worker KILN_CPU_UNUSED)
{
    const scan *work = context;
    const kiln_extents *extents = &work->job->extents;
    int64_t across = (extents->inner + work->strip - 1) / work->strip, strips = extents->outer * across;
    for (int64_t strip = kiln_cpu_share(strips, task, work->tasks),
                 end = kiln_cpu_share(strips, task + 1, work->tasks);
         strip < end; strip++) {
        int64_t column = strip % across * work->strip;
        work->loops->combining->scan_strip(work->job,
                                           strip / across * extents->length * extents->inner + column,
                                           kiln_cpu_lesser(work->strip, extents->inner - column));
    }
}

static void scan_columns(scan *work)
{
    const kiln_extents *extents = &work->job->extents;
    int64_t across = work->tasks > 1 ? (kiln_cpu.threads + extents->outer - 1) / extents->outer : 1;
    size_t bytes =
        kiln_cpu_round_up((size_t)((extents->inner + across - 1) / across * work->size), STRIP_BYTES);
    work->strip = kiln_cpu_lesser((int64_t)bytes / work->size, KILN_SCAN_STRIP);
    work->tasks =
        kiln_cpu_lesser(work->tasks, extents->outer * ((extents->inner + work->strip - 1) / work->strip));
    kiln_cpu_run_groups(work->tasks, scan_strips, work);
}

kiln_status kiln_cpu_scan(void *device KILN_CPU_UNUSED, const kiln_scan_job *job)
{
    const kiln_extents *extents = &job->extents;
    scan work = {.job = job,
                 .loops = kiln_cpu.isa->loops->typed[job->dtype],
                 .size = kiln_dtypes[job->dtype].size,
                 .neutral = kiln_cell_of(kiln_op_neutral(job->op, job->dtype), job->dtype)};
    int64_t bytes = extents->outer * extents->length * extents->inner * work.size;
    work.tasks = bytes / TASK_BYTES + 1;
    if (extents->inner > 1) {
        scan_columns(&work);
        return KILN_OK;
    }
    /* A block's own product can overflow where the running one does not. */
    bool in_order = job->op == KILN_OP_MULTIPLY && kiln_dtype_is(job->dtype, KILN_CLASS_FLOAT);
    work.block_length = in_order ? extents->length : BLOCK_BYTES / work.size;
    work.blocks = (extents->length + work.block_length - 1) / work.block_length;
    work.streams =
        bytes >= STREAM_BYTES && job->output != job->input && extents->length * work.size >= BLOCK_BYTES;
    if (!in_order && extents->outer < kiln_cpu.threads && extents->length * work.size >= 4 * TASK_BYTES)
        return scan_rows_together(work);
    work.tasks = kiln_cpu_lesser(work.tasks, extents->outer);
    kiln_cpu_run_groups(work.tasks, scan_whole_rows, &work);
    return KILN_OK;
}
