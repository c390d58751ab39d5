/* Lines a CPU's elementwise kernel up with cache lines. A vector that crosses two costs about twice as much,
 * and slices seldom lie alike, so the runs start where the most accesses are whole. */
#include "eval/schedule.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_POINTS = 1 << 14, /* below this, one kernel for all slices is worth more */
    LOAD_WEIGHT = 2,
    STORE_WEIGHT = 3,
    FARTHEST_SHIFT = 2, /* each place takes a load and a shuffle */
    LINE_BYTES = 64
};

static bool is_plain_run(const kiln_sketch *sketch, const kiln_draft_step *step)
{
    return (step->kind == KILN_STEP_LOAD ? !step->inputs : step->kind == KILN_STEP_STORE) &&
           step->stride[sketch->form.outer - 1] == 1 &&
           kiln_dtypes[step->type].size * sketch->form.lanes == (int)sketch->walk->device->info.vector_bytes;
}

/* Whether two runs are whole vectors apart in every row. */
static bool lie_alike(const kiln_sketch *sketch, const kiln_draft_step *a, const kiln_draft_step *b)
{
    int64_t gaps = kiln_first_element(sketch, a) - kiln_first_element(sketch, b);
    for (int axis = 0; axis < sketch->draft.axes; axis++)
        gaps |= a->stride[axis] - b->stride[axis];
    return gaps % sketch->form.lanes == 0;
}

static int best_anchor(const kiln_sketch *sketch)
{
    const kiln_draft_step *steps = sketch->draft.steps;
    int best = sketch->draft.count - 1, most = 0;
    for (int s = best; s >= 0; s--) {
        int weight = 0;
        for (int other = 0; other <= s && is_plain_run(sketch, &steps[s]); other++)
            if (is_plain_run(sketch, &steps[other]) && lie_alike(sketch, &steps[s], &steps[other]))
                weight += steps[other].kind == KILN_STEP_LOAD ? LOAD_WEIGHT : STORE_WEIGHT;
        best = weight > most ? s : best;
        most = weight > most ? weight : most;
    }
    return best;
}

/* Marks the loads just beside a whole one, and has them share its pointer. */
static void shift_neighbours(const kiln_sketch *sketch, kiln_kernel *kernel, int whole)
{
    const kiln_draft_step *steps = sketch->draft.steps;
    for (int s = 0; s < kernel->step_count; s++) {
        int64_t shift = kiln_first_element(sketch, &steps[s]) - kiln_first_element(sketch, &steps[whole]);
        if (steps[s].kind != KILN_STEP_LOAD || steps[s].inputs || steps[s].slot != steps[whole].slot ||
            memcmp(steps[s].stride, steps[whole].stride, sizeof steps[s].stride) != 0 || shift == 0 ||
            llabs(shift) > FARTHEST_SHIFT)
            continue;
        kernel->steps[s].shift = (int8_t)shift;
        kernel->steps[s].word = kernel->steps[whole].word;
        kernel->steps[s].literal = kernel->steps[whole].literal + (uint64_t)shift;
    }
}

void kiln_align_runs(const kiln_sketch *sketch, kiln_job *job)
{
    kiln_kernel *kernel = job->kernel;
    const kiln_draft_step *steps = sketch->draft.steps;
    if (kiln_sketch_on_gpu(sketch) || kernel->passes)
        return;
    kernel->anchor = (uint16_t)(kernel->step_count - 1);
    if (kiln_draft_points(&sketch->draft, ~0U) < FEWEST_POINTS || kiln_sketch_transposes(sketch) ||
        job->words[kiln_kernel_word(kernel, KILN_WORD_STREAM)])
        return;
    kernel->anchor = (uint16_t)best_anchor(sketch);
    /* Rows that are done together have many loads to shift, and too much arithmetic to gain by it. */
    bool shifts = !sketch->jammed && sketch->walk->device->info.vector_bytes == LINE_BYTES;
    for (int s = 0; s < kernel->step_count && shifts; s++)
        if (steps[s].kind == KILN_STEP_LOAD && kiln_dtypes[steps[s].type].size >= 4 &&
            is_plain_run(sketch, &steps[s]) && lie_alike(sketch, &steps[s], &steps[kernel->anchor]))
            shift_neighbours(sketch, kernel, s);
}
