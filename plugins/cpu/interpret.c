/* Walks a kernel's space in the order that kernel.h lays down, running a routine's sections on the way. */
#include "execute.h"
#include "vectors.h"

#include <stdatomic.h>
#include <stdlib.h>

/* In a row shorter than this, dispatching each instruction costs more than loading and storing at a stride.
 */
enum { SHORT_ROW = 16 };

/* From about here, inputs come from memory. Fetching ahead what a cache holds costs a tenth. */
static const double HEAVY_BYTES = 24 << 20;

/* What the groups of one launch share. The scratch of each holds its values, registers and kept rows. */
typedef struct run {
    const kiln_routine *routine;
    const kiln_launch *launch;
    const int64_t *words;
    size_t block, register_length, kept_row_bytes;
    size_t registers_offset, kept_offset, scratch_bytes;
    kiln_traffic traffic;
    char *heap; /* scratch for each worker, if it does not fit the stack */
} run;

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t fixed_word(const kiln_frame *frame, kiln_fixed_word word)
{
    return frame->words[kiln_kernel_word(frame->routine->kernel, word)];
}

/* The extent of an inner axis at the present outer point. */
static int64_t inner_extent(const kiln_frame *frame, int axis)
{
    const kiln_kernel *kernel = frame->routine->kernel;
    if (kernel->ragged && axis == kernel->outer &&
        frame->position[kernel->part_axis] == frame->words[kernel->part_axis] - 1)
        return fixed_word(frame, KILN_WORD_LAST_PART);
    return frame->words[axis];
}

/* Moves to the next point of the inner axes before `end`. After the last it returns false, back at the first.
 */
static bool next_inner_point(kiln_frame *frame, int end)
{
    for (int axis = end - 1; axis >= frame->routine->kernel->outer; axis--) {
        if (++frame->position[axis] < inner_extent(frame, axis))
            return true;
        frame->position[axis] = 0;
    }
    return false;
}

static void sweep_along(kiln_frame *frame, uint32_t section)
{
    const kiln_routine *routine = frame->routine;
    int64_t length = inner_extent(frame, frame->lane_axis);
    int64_t *position = &frame->position[frame->lane_axis];
    size_t ring_mask = routine->ring - 1;
    size_t lane_mask = routine->kernel->lanes - 1U;
    frame->cursor = 0;
    do {
        for (*position = 0; *position < length; *position += routine->block) {
            frame->count[KILN_SPAN_BLOCK] = (size_t)least(routine->block, length - *position);
            kiln_execute_section(frame, section);
            frame->cursor = (frame->cursor + frame->count[KILN_SPAN_BLOCK]) & ring_mask;
        }
        frame->cursor = (frame->cursor + lane_mask) & ~lane_mask & ring_mask;
    } while (next_inner_point(frame, frame->lane_axis));
}

/* One outer point, or a block of them. */
static void run_passes(kiln_frame *frame)
{
    kiln_execute_section(frame, 1);
    for (uint32_t section = 2; section < frame->routine->section_count; section += 2) {
        if (frame->routine->ring) {
            sweep_along(frame, section);
        } else {
            do
                kiln_execute_section(frame, section);
            while (next_inner_point(frame, frame->axes));
        }
        kiln_execute_section(frame, section + 1);
    }
}

/* Positions [start, end) of an outer axis. */
static void run_row(kiln_frame *frame, int axis, int64_t start, int64_t end)
{
    const kiln_kernel *kernel = frame->routine->kernel;
    int64_t block = frame->routine->ring ? 1 : frame->routine->block;
    /* The points of a block sweep together, so a short last part goes alone. */
    int64_t alone = kernel->ragged && kernel->part_axis == axis ? frame->words[axis] - 1 : end;
    for (int64_t count; start < end; start += count) {
        count = least(block, (start < alone ? least(alone, end) : end) - start);
        frame->position[axis] = start;
        frame->count[KILN_SPAN_BLOCK] = (size_t)count;
        run_passes(frame);
    }
}

/* How far a task reaches along an outer axis. */
static int64_t tile_extent(const kiln_frame *frame, int axis)
{
    int from_last = frame->routine->kernel->outer - 1 - axis;
    return from_last > 1 ? 1 : fixed_word(frame, from_last ? KILN_WORD_TILE_ROWS : KILN_WORD_TILE_COLUMNS);
}

static int64_t tiles_along(const kiln_frame *frame, int axis)
{
    int64_t tile = tile_extent(frame, axis);
    return frame->words[axis] <= tile ? 1 : (frame->words[axis] + tile - 1) / tile;
}

/* The extent of the tile that starts at the present position. */
static int64_t tile_left(const kiln_frame *frame, int axis)
{
    return least(tile_extent(frame, axis), frame->words[axis] - frame->position[axis]);
}

static void run_task(kiln_frame *frame, int64_t task)
{
    int last = frame->routine->kernel->outer - 1;
    for (int axis = last; axis > 0; axis--) {
        int64_t tiles = tiles_along(frame, axis);
        frame->position[axis] = task % tiles * tile_extent(frame, axis);
        task /= tiles;
    }
    frame->position[0] = task * tile_extent(frame, 0);
    int64_t start = frame->position[last];
    int64_t end = start + tile_left(frame, last);
    if (last == 0) {
        run_row(frame, last, start, end);
        return;
    }
    for (int64_t rows = tile_left(frame, last - 1); rows > 0; rows--) {
        run_row(frame, last, start, end);
        frame->position[last - 1]++;
    }
}

static bool is_sideways(const kiln_frame *frame)
{
    return frame->lane_axis < frame->routine->kernel->outer - 1;
}

/* Outer points are independent, so a sideways routine has tasks of its own: one block each, in row-major
 * order. */
static int64_t blocks_along(const kiln_frame *frame, int axis)
{
    return axis == frame->lane_axis ? (frame->words[axis] - 1) / frame->routine->block + 1
                                    : frame->words[axis];
}

static void run_sideways_task(kiln_frame *frame, int64_t task)
{
    for (int axis = frame->routine->kernel->outer - 1; axis >= 0; task /= blocks_along(frame, axis--))
        frame->position[axis] = task % blocks_along(frame, axis);
    int64_t start = frame->position[frame->lane_axis] * frame->routine->block;
    run_row(frame, frame->lane_axis, start,
            least(start + frame->routine->block, frame->words[frame->lane_axis]));
}

static void run_group(const void *context, int64_t group, int worker)
{
    _Alignas(KILN_CPU_ALIGNMENT) char stack[KILN_STACK_SCRATCH];
    const run *shared = context;
    const kiln_kernel *kernel = shared->routine->kernel;
    char *scratch = shared->heap ? shared->heap + (size_t)worker * shared->scratch_bytes : stack;
    kiln_frame frame = {
        .routine = shared->routine,
        .buffers = shared->launch->arguments,
        .words = shared->words,
        .values = (kiln_value *)scratch,
        .registers = scratch + shared->registers_offset,
        .kept = scratch + shared->kept_offset,
        .register_length = shared->register_length,
        .kept_row_bytes = shared->kept_row_bytes,
        .count = {[KILN_SPAN_ONE] = 1,
                  [KILN_SPAN_BLOCK] = shared->block,
                  [KILN_SPAN_RING] = shared->routine->ring},
        .traffic = shared->traffic,
        .axes = kernel->axes,
        .lane_axis = shared->routine->lane_axis,
    };
    frame.values[0] = (kiln_value){.data = (char *)&frame.values[0].cell};
    char *strip = scratch + kiln_routine_value_bytes(shared->routine);
    for (uint32_t i = 0; i < shared->routine->temporaries; i++, strip += KILN_STRIP_BYTES)
        frame.values[shared->routine->count + i].data = strip;
    kiln_execute_section(&frame, 0);

    int64_t tasks = 1;
    for (int axis = 0; axis < kernel->outer; axis++)
        tasks *= is_sideways(&frame) ? blocks_along(&frame, axis) : tiles_along(&frame, axis);
    int64_t groups = (int64_t)shared->launch->groups;
    int64_t end = groups == 1 ? tasks : tasks * (group + 1) / groups;
    for (int64_t task = group == 0 ? 0 : tasks * group / groups; task < end; task++)
        (is_sideways(&frame) ? run_sideways_task : run_task)(&frame, task);
    if (frame.traffic == KILN_TRAFFIC_STREAMING)
        FINISH_STREAMING();
}

static void lay_out_scratch(run *shared)
{
    const kiln_routine *routine = shared->routine;
    const kiln_kernel *kernel = routine->kernel;
    int lane_axis = routine->lane_axis;
    int64_t length = shared->words[lane_axis];
    if (kernel->ragged && lane_axis == kernel->outer) {
        int64_t last_part = shared->words[kiln_kernel_word(kernel, KILN_WORD_LAST_PART)];
        length = last_part > length ? last_part : length;
    }
    shared->block = (size_t)least(routine->block, length);
    shared->register_length =
        kiln_cpu_round_up(shared->block > routine->ring ? shared->block : routine->ring, KILN_CPU_ALIGNMENT);
    shared->kept_row_bytes = kiln_cpu_round_up((size_t)length * sizeof(uint64_t), KILN_CPU_ALIGNMENT);
    shared->registers_offset = kiln_routine_fixed_bytes(routine);
    shared->kept_offset = shared->registers_offset + routine->register_bytes * shared->register_length;
    shared->scratch_bytes = shared->kept_offset + routine->kept_rows * shared->kept_row_bytes;
}

static kiln_traffic traffic_of(const kiln_routine *routine, const int64_t *words)
{
    if (words[kiln_kernel_word(routine->kernel, KILN_WORD_STREAM)])
        return KILN_TRAFFIC_STREAMING;
    double bytes = routine->fetched_bytes;
    for (int axis = 0; axis < routine->kernel->axes; axis++)
        bytes *= routine->fetched_axes >> axis & 1 ? (double)words[axis] : 1;
    return bytes < HEAVY_BYTES ? KILN_TRAFFIC_LIGHT : KILN_TRAFFIC_HEAVY;
}

/* A lack of memory for the better routine costs only time. */
static const kiln_routine *choose_routine(kiln_routine *routine, const int64_t *words)
{
    int axis = routine->lane_axis;
    if (routine->ring || words[axis] >= SHORT_ROW)
        return routine;
    while (axis >= 0 && words[axis] < 2 * (int64_t)SHORT_ROW)
        axis--;
    if (axis < 0)
        return routine;
    kiln_routine *known = routine->sideways[axis];
    if (known)
        return known;
    kiln_routine *made = kiln_routine_decode(routine->kernel, axis);
    if (!made || atomic_compare_exchange_strong(&routine->sideways[axis], &known, made))
        return made ? made : routine;
    kiln_cpu_discard(NULL, made);
    return known;
}

kiln_status kiln_cpu_interpret(void *device KILN_CPU_UNUSED, void *handle, const kiln_launch *launch)
{
    kiln_routine *routine = handle;
    const int64_t *words = launch->arguments[routine->kernel->buffer_count].data;
    run shared = {.routine = choose_routine(routine, words), .launch = launch, .words = words};
    shared.traffic = traffic_of(shared.routine, words);
    lay_out_scratch(&shared);
    if (shared.scratch_bytes > KILN_STACK_SCRATCH) {
        size_t workers = (size_t)least((int64_t)launch->groups, kiln_cpu.threads);
        shared.heap = aligned_alloc(KILN_CPU_ALIGNMENT, workers * shared.scratch_bytes);
        if (!shared.heap)
            return kiln_cpu_fail_memory();
    }
    kiln_cpu_tend_jobs();
    kiln_cpu_run_groups((int64_t)launch->groups, run_group, &shared);
    free(shared.heap);
    return KILN_OK;
}
