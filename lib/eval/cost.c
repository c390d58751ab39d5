/* Estimates of what a kernel costs, for choosing among the ways to run it. */
#include "eval/schedule.h"

#include <math.h>
#include <stdlib.h>

/* Whether a step differs along an axis; it is taken to, if that is not known within `depth` steps. */
static bool varies_along(const kiln_draft *draft, int s, int axis, int depth) /* NOLINT(misc-no-recursion) */
{
    const kiln_draft_step *step = &draft->steps[s];
    bool varies = step->stride[axis] != 0 || (depth == 0 && step->inputs > 0);
    for (int i = 0; i < step->inputs && !varies; i++)
        varies = varies_along(draft, step->in[i], axis, depth - 1);
    return varies;
}

/* Whether an access is one of the channels of a pixel, whose moves and shuffles jam.c lets them share. */
static bool is_channel(const kiln_sketch *sketch, const kiln_draft_step *step, int axis)
{
    const kiln_draft *draft = &sketch->draft;
    for (int a = 0; a < draft->axes && kiln_sketch_may_have_channels(sketch); a++)
        if (step->stride[a] == 1 && draft->extent[a] == step->stride[axis])
            return true;
    return false;
}

double kiln_spaced_cycles(const kiln_sketch *sketch, const kiln_draft_step *step, int axis, int lanes)
{
    enum { NEAR = 16 }; /* a stride within which neighbouring lanes share cache lines */
    int64_t stride = step->stride[axis];
    if (kiln_stride_is_near(sketch, stride, lanes))
        return (double)llabs(stride) * (is_channel(sketch, step, axis)  ? 0.5
                                        : step->kind == KILN_STEP_STORE ? 2
                                                                        : 1.25);
    return lanes * (llabs(stride) <= NEAR ? 1 : 2) * (step->kind == KILN_STEP_STORE ? 1.25 : 1);
}

/* Rough cycles for one vector of a step, with the lanes along `axis`, or along none for -1. */
static double step_cycles(const kiln_sketch *sketch, const kiln_draft_step *step, int axis, int lanes)
{
    enum { DEEPEST_INDEX = 4 };
    if (step->kind == KILN_STEP_APPLY)
        return kiln_op_cost(step->op, step->type) / 2.0;
    if (!kiln_kind_is_access(step->kind))
        return step->kind == KILN_STEP_CONSTANT || step->kind == KILN_STEP_SCALAR ? 0 : 0.5;
    int64_t stride = axis < 0 ? 0 : step->stride[axis];
    for (int i = 0; i < step->inputs && step->kind == KILN_STEP_LOAD && axis >= 0; i++) {
        const kiln_draft_step *index = &sketch->draft.steps[step->in[i]];
        if (varies_along(&sketch->draft, step->in[i], axis, DEEPEST_INDEX))
            return stride == 0 && kiln_kind_is_edge(index->kind, index->op) ? 3 /* mostly a run */ : lanes;
    }
    if (stride == 0 || stride == 1)
        return 1;
    return fmin(kiln_spaced_cycles(sketch, step, axis, lanes),
                1 + kiln_turned_cycles(sketch, step, axis, lanes));
}

double kiln_kernel_cycles(const kiln_sketch *sketch, int axis, int lanes)
{
    enum { FOLD_CYCLES = 12, ROW_CYCLES = 4 };
    const kiln_draft *draft = &sketch->draft;
    bool along = draft->inner >> axis & 1;
    double outer = along ? FOLD_CYCLES * sketch->reductions : 0, inner = 0;
    for (int s = 0; s < draft->count; s++)
        if (sketch->levels[s].inner)
            inner += step_cycles(sketch, &draft->steps[s], axis, lanes);
        else
            outer += step_cycles(sketch, &draft->steps[s], along ? -1 : axis, lanes);
    inner = (inner + sketch->reductions) * (sketch->form.passes > 1 ? 1.5 : 1);
    double vectors = (double)kiln_divide_up(draft->extent[axis], lanes);
    double rows = (double)kiln_draft_points(draft, ~draft->inner & ~(1U << axis));
    double sweeps = (double)kiln_draft_points(draft, draft->inner & ~(1U << axis));
    if (along)
        return rows * (outer + sweeps * (ROW_CYCLES + vectors * inner));
    return rows * (ROW_CYCLES + vectors * (outer + sweeps * inner));
}

double kiln_innermost_cycles(const kiln_sketch *sketch)
{
    const kiln_draft *draft = &sketch->draft;
    int lane_axis = kiln_kernel_lane_axis(&sketch->form);
    int innermost = sketch->form.layout == KILN_LAYOUT_COLUMNS ? lane_axis : draft->axes - 1;
    double cycles = sketch->reductions * (sketch->form.layout == KILN_LAYOUT_COLUMNS ? 2 : 0.5);
    for (int s = 0; s < draft->count; s++) {
        const kiln_draft_step *step = &draft->steps[s];
        bool hoisted = kiln_kind_is_access(step->kind) && !step->inputs && !step->stride[innermost];
        if (!hoisted && sketch->levels[s].inner == (sketch->form.passes > 0))
            cycles += step_cycles(sketch, step, lane_axis, sketch->form.lanes);
    }
    return cycles;
}
