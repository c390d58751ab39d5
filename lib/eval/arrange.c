/* Puts a draft's axes in order: merges those that memory lets be one, moves the lanes' axis last, and splits
 * a long reduction into a kernel of partial results and one that finishes them. */
#include "eval/schedule.h"

#include "base/error.h"

#include <stdlib.h>

/* Keeps the listed axes, in that order. */
static void permute(kiln_draft *draft, const int *order, int count)
{
    kiln_draft old = *draft;
    draft->axes = count;
    draft->inner = 0;
    for (int a = 0; a < count; a++) {
        draft->extent[a] = old.extent[order[a]];
        draft->inner |= (old.inner >> order[a] & 1) << a;
        draft->part_axis = old.last_part && order[a] == old.part_axis ? a : draft->part_axis;
    }
    for (int s = 0; s < draft->count; s++) {
        kiln_draft_step step = draft->steps[s];
        for (int a = 0; a < KILN_MAX_AXES; a++)
            draft->steps[s].stride[a] = a < count ? step.stride[order[a]] : 0;
    }
}

/* How far memory moves for a step along the axis. */
static double axis_weight(const kiln_draft *draft, int axis)
{
    double weight = 0;
    for (int s = 0; s < draft->count; s++)
        if (kiln_kind_is_access(draft->steps[s].kind) && (double)llabs(draft->steps[s].stride[axis]) > weight)
            weight = (double)llabs(draft->steps[s].stride[axis]);
    return weight;
}

/* The longest axis along which an array is contiguous that is not so along the lanes, or -1. */
static int turning_axis(const kiln_draft *draft, int lane_axis)
{
    int turning = -1;
    for (const kiln_draft_step *step = draft->steps; step < draft->steps + draft->count && !draft->inner;
         step++)
        for (int a = 0; a < draft->axes && kiln_kind_is_access(step->kind); a++)
            if (step->stride[a] == 1 && llabs(step->stride[lane_axis]) > 2 &&
                (turning < 0 || draft->extent[a] > draft->extent[turning]))
                turning = a;
    return turning;
}

/* Outer axes first; within each kind the widest strides first, and `last` after all the others. A
 * transposition is tiled over the last two, so its other axis comes next to that. */
static void sort_axes(kiln_draft *draft, int last)
{
    int order[KILN_MAX_AXES], turning = turning_axis(draft, last);
    double weight[KILN_MAX_AXES];
    for (int a = 0; a < draft->axes; a++) {
        weight[a] = a == last ? -2 : a == turning ? -1 : axis_weight(draft, a);
        int at = a;
        for (; at > 0; at--) {
            unsigned before = draft->inner >> order[at - 1] & 1, own = draft->inner >> a & 1;
            if (before < own || (before == own && weight[order[at - 1]] >= weight[a]))
                break;
            order[at] = order[at - 1];
        }
        order[at] = a;
    }
    permute(draft, order, draft->axes);
}

static bool can_merge(const kiln_draft *draft, int slow, int fast)
{
    if (slow == fast || (draft->inner >> slow & 1) != (draft->inner >> fast & 1) ||
        draft->extent[slow] == 1 || draft->extent[fast] == 1)
        return false;
    for (int s = 0; s < draft->count; s++)
        if (draft->steps[s].stride[slow] != draft->steps[s].stride[fast] * draft->extent[fast])
            return false;
    return true;
}

/* Leaves as few axes as the strides allow, but one outer axis at least. */
static void merge_axes(kiln_draft *draft)
{
    for (int fast = draft->axes - 1; fast >= 0; fast--)
        for (int slow = draft->axes - 1; slow >= 0; slow--)
            if (can_merge(draft, slow, fast)) {
                draft->extent[fast] *= draft->extent[slow];
                draft->extent[slow] = 1;
                slow = draft->axes;
            }
    int order[KILN_MAX_AXES], count = 0;
    for (int a = 0; a < draft->axes; a++)
        if (draft->extent[a] > 1)
            order[count++] = a;
    permute(draft, order, count);
    if (!kiln_draft_outer(draft))
        draft->extent[draft->axes++] = 1;
}

bool kiln_find_levels(kiln_sketch *sketch)
{
    const kiln_draft *draft = &sketch->draft;
    sketch->levels = calloc((size_t)draft->count, sizeof *sketch->levels);
    sketch->reductions = sketch->form.passes = 0;
    for (int s = 0; sketch->levels && s < draft->count; s++) {
        const kiln_draft_step *step = &draft->steps[s];
        bool swept = kiln_kind_is_reduction(step->kind) || step->kind == KILN_STEP_PACK;
        for (int a = 0; a < draft->axes; a++)
            swept |= draft->inner >> a & 1 && step->stride[a];
        for (int i = 0; i < step->inputs; i++)
            swept |= sketch->levels[step->in[i]].inner;
        int pass = swept;
        for (int i = 0; i < step->inputs; i++) {
            kiln_level input = sketch->levels[step->in[i]];
            pass = input.pass + (swept && !input.inner) > pass ? input.pass + (swept && !input.inner) : pass;
        }
        pass = pass < UINT8_MAX ? pass : UINT8_MAX; /* far too many either way; the plan is made again */
        sketch->levels[s] = (kiln_level){(uint8_t)pass, swept && !kiln_kind_is_reduction(step->kind)};
        sketch->reductions += kiln_kind_is_reduction(step->kind);
        sketch->form.passes = pass > sketch->form.passes ? (uint8_t)pass : sketch->form.passes;
    }
    return sketch->levels != NULL;
}

static void close_sketch(kiln_sketch *sketch)
{
    kiln_draft_close(&sketch->draft);
    free(sketch->levels);
    sketch->levels = NULL;
}

static bool open_sketch(kiln_sketch *sketch, const kiln_draft *draft)
{
    return kiln_draft_clean(&sketch->draft, draft) && kiln_find_levels(sketch);
}

/* Makes outer the leading inner axes, and the parts of the next, so that at most `most` inner points are
 * left. Returns the set of axes that were made outer. */
static unsigned cut_into_parts(kiln_draft *draft, int64_t most)
{
    int cut = draft->axes - 1;
    for (; draft->extent[cut] <= most; cut--)
        most /= draft->extent[cut];
    unsigned promoted = draft->inner & ((1U << cut) - 1);
    draft->inner &= ~promoted;
    draft->part_axis = draft->axes++;
    draft->extent[draft->part_axis] = kiln_divide_up(draft->extent[cut], most);
    draft->last_part = draft->extent[cut] - (draft->extent[draft->part_axis] - 1) * most;
    draft->extent[cut] = most;
    for (int s = 0; s < draft->count; s++)
        draft->steps[s].stride[draft->part_axis] = draft->steps[s].stride[cut] * most;
    return promoted | 1U << draft->part_axis;
}

/* The two kernels of a split reduction. `first` is the sketch's own draft, cut into parts. */
typedef struct halves {
    kiln_plan *plan;
    kiln_draft first, second;
    kiln_draft_step store, load; /* of a partial result, but for its type and slot */
    int64_t partials;
} halves;

/* Partial results lie so that the second kernel reads them along its lanes. */
static void lay_out_partials(halves *h, unsigned parts, bool along)
{
    unsigned outer = kiln_draft_outer(&h->first) & ~parts;
    int folded = __builtin_ctz(h->second.inner);
    h->partials = 1;
    for (int turn = 0; turn < 2; turn++) {
        unsigned axes = (turn == 0) == along ? parts : outer;
        if (axes == parts)
            h->load.stride[folded] = h->partials;
        for (int a = h->first.axes - 1; a >= 0; a--)
            if (axes >> a & 1) {
                h->store.stride[a] = h->partials;
                h->load.stride[a] = axes == parts ? h->load.stride[a] : h->partials;
                h->partials *= h->first.extent[a];
            }
    }
    for (int a = folded; a < h->second.axes; a++)
        h->second.extent[a] = a == folded ? kiln_draft_points(&h->first, parts) : 1;
}

/* Stores a step of the first kernel as a partial result, and returns its load in the second. */
static int hand_over(halves *h, int step)
{
    h->store.type = h->load.type = h->first.steps[step].type;
    h->store.slot = h->load.slot =
        kiln_plan_add_slot(h->plan, (size_t)h->partials * kiln_dtypes[h->store.type].size);
    h->first.failed |= h->store.slot < 0;
    h->store.in[0] = step;
    kiln_draft_add(&h->first, h->store);
    return kiln_draft_add(&h->second, h->load);
}

/* Splits a sketch of one pass. It keeps the partial reductions and the inner effects; `rest` gets the others.
 */
static bool split(kiln_plan *plan, kiln_sketch *sketch, int64_t most, kiln_draft *rest)
{
    halves h = {.plan = plan,
                .first = sketch->draft,
                .store = {.kind = KILN_STEP_STORE, .inputs = 1},
                .load = {.kind = KILN_STEP_LOAD}};
    int count = h.first.count, lane_axis = kiln_kernel_lane_axis(&sketch->form);
    int *copies = kiln_draft_no_copies(&h.first);
    bool ready = kiln_draft_open(&h.second, &h.first) && copies;
    if (ready)
        lay_out_partials(&h, cut_into_parts(&h.first, most), sketch->form.layout == KILN_LAYOUT_ALONG);
    for (int s = 0; ready && s < count; s++) {
        kiln_draft_step step = h.first.steps[s];
        if (step.kind == KILN_STEP_SEARCH) {
            kiln_draft_step best = {.kind = KILN_STEP_REDUCE,
                                    .type = h.first.steps[step.in[0]].type,
                                    .inputs = 1,
                                    .op = (uint8_t)kiln_op_extreme(step.op),
                                    .in = {step.in[0]}};
            step.in[0] = hand_over(&h, kiln_draft_add(&h.first, best));
        }
        if (kiln_kind_is_reduction(step.kind)) {
            step.in[step.inputs - 1] = hand_over(&h, s);
            copies[s] = kiln_draft_add(&h.second, step);
        } else if (kiln_kind_is_effect(step.kind) && !sketch->levels[s].inner) {
            kiln_draft original = h.first;
            original.count = count;
            kiln_draft_copy(&h.second, &original, s, copies);
            h.first.steps[s].kind = KILN_STEP_ALIAS;
        }
    }
    free(copies);
    free(sketch->levels);
    sketch->levels = NULL;
    *rest = h.second;
    ready = open_sketch(sketch, &h.first) && ready;
    kiln_draft_close(&h.first);
    if (ready) {
        /* The inner axes keep their order: the first of them is the one that was cut. */
        int order[KILN_MAX_AXES], placed = 0;
        for (unsigned level = 0; level < 2; level++)
            for (int turn = 0; turn < 2; turn++)
                for (int a = 0; a < sketch->draft.axes; a++)
                    if ((sketch->draft.inner >> a & 1) == level && (a == lane_axis) == turn)
                        order[placed++] = a;
        permute(&sketch->draft, order, placed);
    }
    return ready;
}

static void count_axes(kiln_sketch *sketch)
{
    sketch->form.axes = (uint8_t)sketch->draft.axes;
    sketch->form.outer = (uint8_t)__builtin_popcount(kiln_draft_outer(&sketch->draft));
}

static kiln_status add_job(kiln_plan *plan, const kiln_sketch *sketch)
{
    kiln_job *job = kiln_plan_add_job(plan);
    return job ? kiln_assemble(sketch, job) : kiln_failure_code();
}

static kiln_status add_jobs(kiln_plan *plan, kiln_sketch *sketch)
{
    kiln_sketch jammed;
    int outcome = kiln_jam_rows(sketch, &jammed);
    kiln_status status = outcome < 0 ? kiln_fail_memory() : outcome ? add_job(plan, &jammed) : KILN_OK;
    close_sketch(&jammed);
    return status == KILN_OK && kiln_draft_points(&sketch->draft, ~0U) > 0 ? add_job(plan, sketch) : status;
}

/* Schedules one kernel of `draft`. What is left to do goes to `rest`, whose steps stay NULL if nothing is. */
static kiln_status schedule_one(kiln_plan *plan, const kiln_walk *walk, const kiln_draft *draft,
                                kiln_draft *rest)
{
    kiln_sketch sketch = {.walk = walk};
    bool ready = open_sketch(&sketch, draft);
    if (ready) {
        if (sketch.form.passes == 0 || !draft->last_part) {
            for (int a = 0; a < draft->axes && sketch.form.passes == 0; a++)
                sketch.draft.extent[a] = draft->inner >> a & 1 ? 1 : draft->extent[a];
            merge_axes(&sketch.draft);
        }
        int lane_axis = kiln_choose_lanes(&sketch);
        if (!draft->last_part)
            sort_axes(&sketch.draft, lane_axis);
        count_axes(&sketch);
        int64_t most = kiln_choose_part(&sketch);
        ready = !most || split(plan, &sketch, most, rest);
        count_axes(&sketch);
    }
    kiln_status status = ready ? add_jobs(plan, &sketch) : kiln_fail_memory();
    close_sketch(&sketch);
    return status;
}

kiln_status kiln_schedule_draft(kiln_plan *plan, const kiln_walk *walk, const kiln_draft *draft)
{
    kiln_draft rest = {0};
    kiln_status status = schedule_one(plan, walk, draft, &rest);
    while (rest.steps) {
        kiln_draft next = rest;
        rest.steps = NULL;
        if (status == KILN_OK && next.count > 0)
            status = schedule_one(plan, walk, &next, &rest);
        kiln_draft_close(&next);
    }
    return status;
}
