/* Shares a kernel among a CPU's accumulators, tiles and threads. */
#include "eval/schedule.h"

#include <stdlib.h>

enum {
    /* A lane adds up a few hundred terms before its sum is set aside, which keeps float sums accurate
     * and gives threads parts to share. */
    LONGEST_ROW = 65536,
    ROW_PART = 16384,
    COLUMN_PART = 256,
    CYCLES_PER_THREAD = 8000, /* a few times what waking a thread costs */
    TASKS_PER_THREAD = 8,     /* bounds the imbalance of an even split */
    TILE_ROWS = 32, /* of a transposing kernel: whole cache lines down, and runs to prefetch across */
    TILE_COLUMNS = 256,
    SQUARE_SIDE = 96,     /* of staged tiles, a few of which must fit the second-level cache */
    MOST_STAGED_LOADS = 2 /* each takes up to 32 KiB of stack */
};

bool kiln_sketch_compares(const kiln_sketch *sketch)
{
    for (const kiln_draft_step *step = sketch->draft.steps; step < sketch->draft.steps + sketch->draft.count;
         step++)
        if (step->kind == KILN_STEP_SEARCH ||
            (step->kind == KILN_STEP_REDUCE && kiln_dtype_is(step->type, KILN_CLASS_FLOAT) &&
             step->op >= KILN_OP_MAXIMUM && step->op <= KILN_OP_FMIN))
            return true;
    return false;
}

/* Independent sums hide the adder's latency. So do neighbouring rows if they are short, other reductions, and
 * costly terms, and then further accumulators only take registers and time to merge. */
static uint8_t accumulators_for(const kiln_sketch *sketch, int64_t length)
{
    enum { LONG_ROW = 2048, COSTLY_CYCLES = 12, MOST_COSTLY_TERMS = 256 };
    int64_t vectors = kiln_divide_up(length, sketch->form.lanes);
    int each_pass = sketch->reductions / sketch->form.passes;
    bool rows = sketch->draft.extent[0] > 1;
    bool costly = sketch->form.passes == 1 && each_pass > 1 && kiln_innermost_cycles(sketch) >= COSTLY_CYCLES;
    if (each_pass > 4 || (rows && vectors <= (costly ? MOST_COSTLY_TERMS : KILN_SHORT_ROW_VECTORS)))
        return 1;
    if (each_pass > 2 || (rows && vectors <= 2 * KILN_SHORT_ROW_VECTORS))
        return 2;
    /* Comparing and choosing takes twice as long as adding, and so twice the accumulators, if the registers
     * hold them. */
    bool slow = sketch->reductions == 1 && kiln_sketch_compares(sketch) && (length >= LONG_ROW || !rows);
    return slow && sketch->walk->device->info.vector_bytes >= 64 ? 8 : 4;
}

int64_t kiln_cpu_part(kiln_sketch *sketch)
{
    const kiln_draft *draft = &sketch->draft;
    int64_t length = kiln_draft_points(draft, draft->inner);
    if (sketch->form.layout != KILN_LAYOUT_ALONG)
        return length > KILN_LONGEST_COLUMN ? COLUMN_PART : 0;
    sketch->form.accumulators = accumulators_for(sketch, length);
    /* Short rows leave lanes idle, and the busy ones add more terms. */
    int64_t idle = kiln_divide_up(sketch->form.lanes, draft->extent[draft->axes - 1]);
    return length > LONGEST_ROW / idle ? ROW_PART / idle : 0;
}

/* Passes tend to wait for different things: memory, the multipliers, the divider, the folding of lanes. At
 * each end of a tile some of them work on nothing, which no position in memory may depend on. */
bool kiln_may_stagger(const kiln_sketch *sketch)
{
    enum { MOST_PASSES = 4, ROWS_FOR_EACH_IDLE = 16 };
    const kiln_draft *draft = &sketch->draft;
    const kiln_kernel *form = &sketch->form;
    const kiln_device_info *device = &sketch->walk->device->info;
    int64_t threads =
        kiln_draft_points(draft, ~draft->inner) > draft->extent[form->outer - 1] ? 1 : device->units;
    bool possible = !kiln_sketch_on_gpu(sketch) && form->layout == KILN_LAYOUT_ALONG && form->passes > 1 &&
                    form->passes <= MOST_PASSES && form->axes == form->outer + 1 && !draft->last_part &&
                    !sketch->jammed &&
                    draft->extent[form->outer - 1] >= threads * ROWS_FOR_EACH_IDLE * (form->passes - 1);
    for (const kiln_draft_step *step = draft->steps; possible && step < draft->steps + draft->count; step++)
        possible = step->kind != KILN_STEP_CHECK && (step->kind != KILN_STEP_LOAD || !step->inputs);
    return possible;
}

/* Results that would push the inputs out of the cache, and be pushed out themselves, bypass it. */
static bool should_stream(const kiln_sketch *sketch)
{
    const kiln_draft *draft = &sketch->draft;
    double written = 0, cache = (double)sketch->walk->device->info.cache_bytes;
    for (int s = 0; s < draft->count; s++)
        if (draft->steps[s].kind == KILN_STEP_STORE)
            written += (double)kiln_dtypes[draft->steps[s].type].size *
                       (double)kiln_draft_points(draft, sketch->levels[s].inner ? ~0U : ~draft->inner);
    return cache > 0 && written > 0.75 * cache;
}

/* Marks the loads that are worth transposing in registers, and returns whether there are any. */
static bool stage_loads(kiln_kernel *kernel)
{
    int column = kernel->outer - 1, staged = 0;
    for (kiln_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
        step->staged = step->kind == KILN_STEP_LOAD && !step->inputs && kiln_dtypes[step->type].size >= 4 &&
                       step->stride[column - 1] == KILN_STRIDE_UNIT && step->stride[column] > 0 &&
                       staged < MOST_STAGED_LOADS;
        staged += step->staged;
    }
    return staged > 0;
}

static bool reads_both_ways(const kiln_kernel *kernel)
{
    const kiln_step *end = kernel->steps + kernel->step_count;
    for (const kiln_step *staged = kernel->steps; staged < end; staged++)
        for (const kiln_step *step = kernel->steps; step < end && staged->staged; step++)
            if (step->kind == KILN_STEP_LOAD && step->buffer == staged->buffer && !step->inputs &&
                step->stride[kernel->outer - 1] == KILN_STRIDE_UNIT)
                return true;
    return false;
}

/* Rough cycles from a vector's loads to its last result. */
static int latency_of(const kiln_kernel *kernel)
{
    enum { MOST_STEPS = 512, STEP_CYCLES = 2 };
    int ready[MOST_STEPS], longest = 0;
    for (int s = 0; s < kernel->step_count && kernel->step_count <= MOST_STEPS; s++) {
        const kiln_step *step = &kernel->steps[s];
        ready[s] = 0;
        if (step->kind != KILN_STEP_APPLY || !step->varying || step->inner != (kernel->passes > 0))
            continue;
        for (int i = 0; i < step->inputs; i++)
            ready[s] = ready[step->in[i]] > ready[s] ? ready[step->in[i]] : ready[s];
        ready[s] += STEP_CYCLES + (int)kiln_op_cost(step->op, step->type);
        longest = ready[s] > longest ? ready[s] : longest;
    }
    return longest;
}

/* Each load at an edge is a branch and much code, and rows that are turned fill the registers. */
static bool is_crowded(const kiln_kernel *kernel)
{
    for (const kiln_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
        if (step->turned || (step->steady && kiln_kind_is_edge(step->kind, step->op) && !step->seldom))
            return true;
    return false;
}

/* A processor looks only so far ahead, so it cannot overlap long chains of steps by itself. But each further
 * vector costs the compiler time and registers. */
static uint8_t vectors_abreast(const kiln_sketch *sketch, const kiln_kernel *kernel)
{
    enum { LONG_CHAIN = 40, SHORT_RUN_VECTORS = 24, MOST_CYCLES = 480, MOST_GATHERING_CYCLES = 2000 };
    bool queued = kernel->layout == KILN_LAYOUT_ALONG && kernel->accumulators > 1;
    bool chained = latency_of(kernel) >= LONG_CHAIN;
    if (sketch->jammed || is_crowded(kernel) || (kernel->passes && kernel->layout == KILN_LAYOUT_ACROSS) ||
        (!queued && !chained))
        return 1;
    int64_t run = sketch->draft.extent[kiln_kernel_lane_axis(kernel)];
    bool brief =
        run < kiln_draft_points(&sketch->draft, ~0U) && run < (int64_t)SHORT_RUN_VECTORS * kernel->lanes;
    int usual = sketch->walk->device->info.vector_bytes >= 64 ? 4 : 2;
    /* An OpenCL compiler interleaves the vectors' steps further, and runs out of registers sooner. */
    bool host = sketch->walk->device->info.dialect == KILN_DIALECT_HOST;
    int abreast = host && chained && !brief && !kernel->staggered ? usual + 2 : usual;
    abreast = kernel->accumulators > abreast ? kernel->accumulators : abreast;
    double most = kiln_kernel_gathers(kernel) ? MOST_GATHERING_CYCLES : MOST_CYCLES;
    while (abreast > 1 && kiln_innermost_cycles(sketch) * abreast > most)
        abreast = abreast > usual ? usual : abreast / 2;
    return (uint8_t)abreast;
}

/* A cheap sweep of columns spends most of its time on loading and storing its totals, unless each visit folds
 * several rows. Not so if something is computed once for a row, or a search would wait for itself. */
static uint8_t rows_deep(const kiln_sketch *sketch, const kiln_kernel *kernel)
{
    enum { ROWS = 4, MOST_CYCLES = 16 };
    bool cheap = kernel->layout == KILN_LAYOUT_COLUMNS && kernel->abreast == 1 && !sketch->jammed &&
                 kiln_innermost_cycles(sketch) <= MOST_CYCLES;
    for (const kiln_step *step = kernel->steps; cheap && step < kernel->steps + kernel->step_count; step++)
        cheap = step->kind != KILN_STEP_SEARCH && (!step->inner || step->varying || !step->inputs);
    return cheap ? ROWS : 1;
}

void kiln_cpu_groups(const kiln_sketch *sketch, kiln_job *job)
{
    const kiln_kernel *kernel = job->kernel;
    int64_t columns = sketch->draft.extent[kernel->outer - 1];
    int64_t rows = kernel->outer > 1 ? sketch->draft.extent[kernel->outer - 2] : 1;
    int64_t lines = kiln_draft_points(&sketch->draft, ~sketch->draft.inner) / columns;
    double threads = job->cycles / CYCLES_PER_THREAD, units = sketch->walk->device->info.units;
    int64_t groups = (int64_t)(threads < 1 ? 1 : threads < units ? threads : units);
    int64_t tasks = groups > 1 && lines > 1 ? groups * TASKS_PER_THREAD : groups;
    int64_t unit = kernel->layout == KILN_LAYOUT_ALONG ? 1 : kernel->lanes;
    int64_t width = kiln_divide_up(kiln_divide_up(columns, kiln_divide_up(tasks, lines)), unit) * unit;
    int64_t height = lines / tasks < 1 ? 1 : lines / tasks < rows ? lines / tasks : rows;
    if (kernel->layout == KILN_LAYOUT_COLUMNS) {
        /* Wide tiles read long runs, so they are cut no finer than the threads need. */
        width = kiln_divide_up(columns, kiln_divide_up(groups, lines));
        width =
            kiln_divide_up(kiln_divide_up(width, kiln_divide_up(width, KILN_MAX_TILE_COLUMNS)), unit) * unit;
    } else if (kiln_sketch_transposes(sketch) && rows >= unit && stage_loads(job->kernel)) {
        height = KILN_STAGE_HEIGHT * unit;
        job->kernel->mirrored = rows == columns && reads_both_ways(kernel);
        width = kiln_lesser(KILN_STAGE_WIDTH * unit, SQUARE_SIDE);
    } else if (kiln_sketch_transposes(sketch)) {
        height = rows < TILE_ROWS ? rows : TILE_ROWS;
        width = (int64_t)TILE_COLUMNS * (TILE_ROWS / height);
    }
    tasks = lines / rows * kiln_divide_up(rows, height) * kiln_divide_up(columns, width);
    job->groups = (uint64_t)(groups < tasks ? groups : tasks);
    job->kernel->abreast = vectors_abreast(sketch, kernel);
    job->kernel->deep = rows_deep(sketch, kernel);
    job->words[kiln_kernel_word(kernel, KILN_WORD_TILE_ROWS)] = (uint64_t)height;
    job->words[kiln_kernel_word(kernel, KILN_WORD_TILE_COLUMNS)] = (uint64_t)width;
    job->words[kiln_kernel_word(kernel, KILN_WORD_STREAM)] = should_stream(sketch);
}
