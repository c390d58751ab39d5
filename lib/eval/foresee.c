/* Chooses what a CPU's kernel prefetches. A processor foresees a few plain runs by itself, but not many at
 * once, nor the leap to the next row, nor a run that pauses while later passes work in the cache. */
#include "eval/schedule.h"

#include <stdlib.h>
#include <string.h>

enum {
    RUN_BYTES_AHEAD = 4096,   /* what memory delivers to a core in the time that it takes to answer */
    CLOSE_BYTES_AHEAD = 3072, /* as much for each of several runs still fits the first-level cache */
    LINE_BYTES = 64,
    JOINED_BYTES = 1024,   /* rows done together that span no more are as good as one run */
    REACH_BYTES = 1 << 17, /* what is fetched earlier than this may have left the second-level cache */
    FEWEST_BYTES = 1 << 20 /* a smaller array is likely to be in that cache already */
};

bool kiln_kernel_gathers(const kiln_kernel *kernel)
{
    for (const kiln_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
        for (int i = 0; i < step->inputs && step->kind == KILN_STEP_LOAD; i++)
            if (kernel->steps[step->in[i]].varying && !kernel->steps[step->in[i]].steady)
                return true;
    return false;
}

static int64_t bytes_of(const kiln_draft_step *step, int64_t elements)
{
    return elements * kiln_dtypes[step->type].size;
}

/* The axis that moves on when a run along the lanes ends, or -1. */
static int row_axis(const kiln_kernel *kernel)
{
    return kernel->layout == KILN_LAYOUT_COLUMNS ? kernel->axes - 1 : kiln_kernel_lane_axis(kernel) - 1;
}

static int64_t run_length(const kiln_sketch *sketch, const kiln_job *job)
{
    int64_t extent = sketch->draft.extent[kiln_kernel_lane_axis(job->kernel)];
    int64_t width = (int64_t)job->words[kiln_kernel_word(job->kernel, KILN_WORD_TILE_COLUMNS)];
    return job->kernel->layout == KILN_LAYOUT_COLUMNS ? kiln_lesser(extent, width) : extent;
}

static bool may_prefetch(const kiln_sketch *sketch)
{
    return !kiln_sketch_on_gpu(sketch) && !kiln_sketch_transposes(sketch) &&
           !(sketch->form.passes && sketch->form.layout == KILN_LAYOUT_ACROSS);
}

static bool streams(const kiln_job *job)
{
    return job->words[kiln_kernel_word(job->kernel, KILN_WORD_STREAM)];
}

static bool is_large(const kiln_draft *draft, const kiln_draft_step *step)
{
    unsigned moving = 0;
    for (int a = 0; a < draft->axes; a++)
        moving |= step->stride[a] ? 1U << a : 0;
    return kiln_draft_points(draft, moving) >= FEWEST_BYTES / kiln_dtypes[step->type].size;
}

/* Whether another access meets the same lines: as the step does, or a few rows before it. */
static bool follows_another(const kiln_draft *draft, const kiln_draft_step *step, int64_t row)
{
    for (const kiln_draft_step *other = draft->steps; other < draft->steps + draft->count; other++) {
        if (other->kind != step->kind || other->slot != step->slot || other->inputs != step->inputs ||
            memcmp(other->stride, step->stride, sizeof step->stride) != 0)
            continue;
        int64_t lead =
            bytes_of(step, other->offset - step->offset + (int64_t)(other->literal - step->literal));
        if (llabs(lead) < LINE_BYTES ? other < step
                                     : lead > bytes_of(step, row) - LINE_BYTES && lead <= REACH_BYTES)
            return true;
    }
    return false;
}

/* Whether all that the kernel reads in quantity is one unbroken run for each array, and is read at an even
 * pace. */
static bool is_foreseen(const kiln_sketch *sketch, const kiln_job *job)
{
    const kiln_draft *draft = &sketch->draft;
    const kiln_kernel *kernel = job->kernel;
    int along = kiln_kernel_lane_axis(kernel), down = row_axis(kernel);
    int64_t span = run_length(sketch, job);
    /* A reduction's rows may be read several at once, and have gaps of a quarter. */
    if (kernel->layout == KILN_LAYOUT_ALONG)
        span = (span + span / 4) * (sketch->jammed ? KILN_JAMMED_ROWS : 1);
    for (const kiln_draft_step *step = draft->steps; down >= 0 && step < draft->steps + draft->count; step++)
        if (step->kind == KILN_STEP_LOAD && step->stride[along] == 1 && step->stride[down] > span &&
            !(sketch->jammed && bytes_of(step, step->stride[down]) <= JOINED_BYTES))
            return false;
    return kernel->passes <= 1;
}

/* Prefetches stay close where each run of an elementwise kernel all but goes on into the next row, and the
 * results stay in the cache. */
bool kiln_prefetches_close(const kiln_sketch *sketch, const kiln_job *job)
{
    const kiln_draft *draft = &sketch->draft;
    const kiln_kernel *kernel = job->kernel;
    int along = kiln_kernel_lane_axis(kernel);
    if (kernel->passes || !may_prefetch(sketch) || is_foreseen(sketch, job) || streams(job))
        return false;
    for (const kiln_draft_step *step = draft->steps; step < draft->steps + draft->count; step++)
        if (kiln_kind_is_access(step->kind) && step->stride[along] == 1 && step->stride[along - 1] != 0 &&
            llabs(bytes_of(step, step->stride[along - 1] - draft->extent[along])) > LINE_BYTES)
            return false;
    return true;
}

static int64_t distance_ahead(const kiln_sketch *sketch, const kiln_job *job, const kiln_draft_step *step)
{
    const kiln_kernel *kernel = job->kernel;
    int size = kiln_dtypes[step->type].size, down = row_axis(kernel);
    int64_t row = down < 0 ? 0 : step->stride[down], run = RUN_BYTES_AHEAD / size;
    bool columns = kernel->layout == KILN_LAYOUT_COLUMNS;
    if (!columns && kiln_kernel_gathers(kernel))
        return step->kind == KILN_STEP_LOAD ? run : 0;
    if (row <= 0 || (!columns && row * size > REACH_BYTES) || is_foreseen(sketch, job) ||
        !is_large(&sketch->draft, step) || follows_another(&sketch->draft, step, row))
        return 0;
    if (kernel->close_ahead)
        return CLOSE_BYTES_AHEAD / size;
    return row * kiln_larger(kernel->deep, kiln_divide_up(run, columns ? run_length(sketch, job) : row));
}

int64_t kiln_distance_ahead(const kiln_sketch *sketch, const kiln_job *job, int s)
{
    const kiln_kernel *kernel = job->kernel;
    const kiln_draft_step *step = &sketch->draft.steps[s];
    bool plain =
        step->kind == KILN_STEP_LOAD ? !step->inputs : step->kind == KILN_STEP_STORE && !streams(job);
    if (!plain || !may_prefetch(sketch) || step->stride[kiln_kernel_lane_axis(kernel)] != 1 ||
        kernel->steps[s].inner != (kernel->passes > 0))
        return 0;
    return distance_ahead(sketch, job, step);
}
