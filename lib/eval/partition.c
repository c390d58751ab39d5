/* Cuts a large kernel that reads across edges (pad, roll, concatenate) into boxes. In most boxes each edge is
 * never or always crossed, so its arithmetic, its masks and its untaken branches fall away and the loads are
 * plain. Only thin borders keep the general form. */
#include "eval/schedule.h"

#include "base/error.h"
#include "eval/fusion.h"

#include <stdlib.h>

enum {
    /* Below these sizes the further launches cost more than the arithmetic saved. */
    CPU_FEWEST_POINTS = 1 << 14,
    GPU_FEWEST_POINTS = 1 << 23,
    THIN_SHARE = 16, /* a slice under this share of its axis stays with its thin neighbours */
    MOST_BOXES = 12,
    MOST_CUTS = 64
};

/* The values of a POSITION, with the axes in `fixed` at 0. */
static kiln_range range_of(const kiln_draft *draft, const kiln_draft_step *position, unsigned fixed)
{
    return kiln_draft_range(draft, position->offset + (int64_t)position->literal, position->stride, fixed);
}

static const kiln_draft_step *input(const kiln_draft *draft, const kiln_draft_step *step, int i)
{
    return &draft->steps[step->in[i]];
}

static bool is_known_number(const kiln_draft_step *step)
{
    return step->kind == KILN_STEP_SCALAR && step->slot == KILN_NO_SLOT;
}

static bool is_edge(const kiln_draft *draft, const kiln_draft_step *step)
{
    return kiln_kind_is_edge(step->kind, step->op) && input(draft, step, 0)->kind == KILN_STEP_POSITION &&
           is_known_number(input(draft, step, 1));
}

/* Adds `scale` times a POSITION to the place of `step`. */
static void add_position(kiln_draft_step *step, const kiln_draft_step *position, int64_t scale)
{
    step->offset += (position->offset + (int64_t)position->literal) * scale;
    for (int a = 0; a < KILN_MAX_AXES; a++)
        step->stride[a] += position->stride[a] * scale;
}

/* The step `offset + scale * position`. */
static int moved(kiln_draft *draft, const kiln_draft_step *position, int64_t scale, int64_t offset)
{
    kiln_draft_step step = {
        .kind = KILN_STEP_POSITION, .type = position->type, .offset = offset, .slot = KILN_NO_SLOT};
    add_position(&step, position, scale);
    return kiln_draft_add(draft, step);
}

/* Each of these returns a simpler step of the same value, or -1. */
static int simpler_edge(kiln_draft *draft, const kiln_draft_step *step)
{
    const kiln_draft_step *position = input(draft, step, 0);
    int64_t length = input(draft, step, 1)->offset;
    kiln_range r = range_of(draft, position, 0);
    if (r.low >= 0 && r.high < length)
        return step->in[0];
    if (r.high >= 0 && r.low < length)
        return -1;
    if (step->op == KILN_OP_WRAP)
        return moved(draft, position, 1, r.high < 0 ? length : -length);
    return step->op == KILN_OP_CLAMP ? moved(draft, position, 0, r.high < 0 ? 0 : length - 1) : -1;
}

static int simpler_positions(kiln_draft *draft, const kiln_draft_step *step)
{
    kiln_draft_step first = *input(draft, step, 0);
    const kiln_draft_step *second = input(draft, step, 1);
    if (step->op == KILN_OP_MULTIPLY && is_known_number(second))
        return moved(draft, &first, second->offset, 0);
    if (second->kind != KILN_STEP_POSITION || (step->op != KILN_OP_ADD && step->op != KILN_OP_EQUAL))
        return -1;
    add_position(&first, second, step->op == KILN_OP_ADD ? 1 : -1);
    if (step->op == KILN_OP_ADD)
        return kiln_draft_add(draft, first);
    kiln_range difference = range_of(draft, &first, 0);
    if (difference.low > 0 || difference.high < 0 || difference.low == difference.high)
        return kiln_draft_constant(draft, KILN_BOOL, difference.low == 0);
    return -1;
}

static int simpler(kiln_draft *draft, const kiln_draft_step *step)
{
    if (step->kind != KILN_STEP_APPLY || step->inputs < 2)
        return -1;
    const kiln_draft_step *first = input(draft, step, 0);
    if (is_edge(draft, step))
        return simpler_edge(draft, step);
    if (step->op == KILN_OP_WHERE && first->kind == KILN_STEP_CONSTANT)
        return step->in[first->literal ? 1 : 2];
    /* A sum of narrow positions that the user asked for may be meant to wrap. */
    bool exact = first->kind == KILN_STEP_POSITION && range_of(draft, first, 0).high < INT32_MAX / 4;
    return exact ? simpler_positions(draft, step) : -1;
}

static void fold_positions_into_load(const kiln_draft *draft, kiln_draft_step *load)
{
    int inputs = load->inputs;
    load->inputs = 0;
    for (int i = 0; i < inputs; i++)
        if (input(draft, load, i)->kind == KILN_STEP_POSITION)
            add_position(load, input(draft, load, i), 1);
        else
            load->in[load->inputs++] = load->in[i];
}

/* The part of a clean draft from `first` to `end` along an axis, simplified and clean. */
static bool slice(kiln_draft *box, const kiln_draft *whole, int axis, int64_t first, int64_t end)
{
    kiln_draft rough;
    int *copies = kiln_draft_no_copies(whole);
    bool ready = kiln_draft_open(&rough, whole) && copies;
    rough.extent[axis] = end - first;
    for (int s = 0; ready && s < whole->count && !rough.failed; s++) {
        kiln_draft_step step = whole->steps[s];
        step.offset += step.stride[axis] * first;
        for (int i = 0; i < step.inputs; i++)
            step.in[i] = copies[step.in[i]];
        if (step.kind == KILN_STEP_LOAD)
            fold_positions_into_load(&rough, &step);
        copies[s] = simpler(&rough, &step);
        copies[s] = copies[s] < 0 ? kiln_draft_add(&rough, step) : copies[s];
    }
    ready = kiln_draft_clean(box, &rough) && ready;
    free(copies);
    kiln_draft_close(&rough);
    return ready;
}

static int64_t floor_divide(int64_t a, int64_t b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* Adds a cut to the sorted list, if it is inside the axis and there is room. */
static int add_cut(int64_t *cuts, int count, int64_t cut)
{
    int at = 0;
    while (at < count && cuts[at] < cut)
        at++;
    if (cut <= 0 || at == count || cuts[at] == cut || count == MOST_CUTS)
        return count;
    for (int i = count; i > at; i--)
        cuts[i] = cuts[i - 1];
    cuts[at] = cut;
    return count + 1;
}

/* Where the slices of an outer axis end: the places at which some edge starts or stops being crossed, less
 * those between thin slices. */
static int find_cuts(const kiln_draft *draft, int axis, int64_t *cuts)
{
    int count = 1;
    cuts[0] = draft->extent[axis];
    for (const kiln_draft_step *step = draft->steps; step < draft->steps + draft->count; step++) {
        int64_t stride = is_edge(draft, step) ? input(draft, step, 0)->stride[axis] : 0;
        if (stride == 0)
            continue;
        kiln_range r = range_of(draft, input(draft, step, 0), 1U << axis);
        int64_t length = input(draft, step, 1)->offset;
        const int64_t gaps[] = {-r.low, -r.high, length - r.low, length - r.high};
        for (int i = 0; i < 4; i++)
            count = add_cut(cuts, count, floor_divide(gaps[i] - (stride > 0), stride) + 1);
    }
    int kept = 0;
    int64_t thin = draft->extent[axis] / THIN_SHARE, start = 0;
    for (int i = 0; i < count; i++) {
        int64_t cut = cuts[i];
        if (i == count - 1 || cut - start > thin || cuts[i + 1] - cut > thin)
            cuts[kept++] = cut;
        start = cut;
    }
    return kept;
}

bool kiln_worth_boxes(const kiln_walk *walk, const kiln_draft *draft)
{
    int64_t fewest = walk->device->info.schedule == KILN_SCHEDULE_GPU ? GPU_FEWEST_POINTS : CPU_FEWEST_POINTS;
    return !draft->last_part && kiln_draft_points(draft, ~0U) >= fewest;
}

kiln_status kiln_schedule_boxes(kiln_plan *plan, const kiln_walk *walk, const kiln_draft *draft)
{
    if (!kiln_worth_boxes(walk, draft))
        return kiln_schedule_draft(plan, walk, draft);
    kiln_draft boxes[MOST_BOXES];
    int waiting = 1, made = 1;
    kiln_status status = kiln_draft_clean(&boxes[0], draft) ? KILN_OK : kiln_fail_memory();
    while (waiting > 0) {
        kiln_draft box = boxes[--waiting];
        int64_t cuts[MOST_CUTS];
        int axis = -1, count = 1;
        while (status == KILN_OK && count == 1 && ++axis < box.axes && kiln_worth_boxes(walk, &box)) {
            count = box.inner >> axis & 1 ? 1 : find_cuts(&box, axis, cuts);
            count = made + count - 1 <= MOST_BOXES ? count : 1;
        }
        made += count - 1;
        if (count == 1 && status == KILN_OK)
            status = kiln_schedule_draft(plan, walk, &box);
        for (int i = 0; count > 1 && i < count; i++)
            if (!slice(&boxes[waiting++], &box, axis, i ? cuts[i - 1] : 0, cuts[i]))
                status = kiln_fail_memory();
        kiln_draft_close(&box);
    }
    return status;
}
