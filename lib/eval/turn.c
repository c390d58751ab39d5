/* Where a CPU's lanes each have a short row of their own, reads or writes the rows whole and turns them round
 * in registers, instead of moving each lane of each element singly. */
#include "eval/schedule.h"

#include "eval/eval.h"

#include <math.h>
#include <string.h>

enum {
    MOST_TURNED = 8, /* each takes up to 4 KiB of stack */
    COMPARED_VECTORS = 4,
    SHORT_JOIN = 8,   /* whose stores any device makes cheaply */
    LONGEST_JOIN = 16 /* each element repeats the steps that follow the join */
};

/* For each row of a square: moving it, and its share of the shuffles. */
static const double LOAD_CYCLES = 2.5, STORE_CYCLES = 4;

/* It takes one instruction that loads or stores part of a vector. */
static bool can_turn(const kiln_device_info *device, kiln_dtype type)
{
    return device->schedule == KILN_SCHEDULE_CPU && device->dialect == KILN_DIALECT_HOST &&
           device->vector_bytes >= 32 && kiln_dtypes[type].size >= 4 &&
           !kiln_dtype_is(type, KILN_CLASS_COMPLEX);
}

int kiln_short_join(const kiln_device *device, kiln_dtype dtype, bool stack)
{
    return stack || can_turn(&device->info, dtype) ? LONGEST_JOIN : SHORT_JOIN;
}

static bool are_neighbours(const kiln_draft *draft, const kiln_draft_step *a, const kiln_draft_step *b)
{
    return a == b || (a->kind == b->kind && (a->kind == KILN_STEP_LOAD ? !b->inputs : !draft->inner) &&
                      a->slot == b->slot && a->offset == b->offset &&
                      memcmp(a->stride, b->stride, sizeof a->stride) == 0);
}

/* The elements in a row that the sweep takes an access through, or 0 if they are not side by side. */
static int64_t swept_length(const kiln_draft *draft, const kiln_draft_step *step)
{
    bool swept = false;
    for (int a = 0; a < draft->axes; a++)
        swept |= draft->inner >> a & 1 && step->stride[a];
    if (!swept)
        return step->kind == KILN_STEP_LOAD || !draft->inner;
    int axis = __builtin_ctz(draft->inner);
    return draft->inner == 1U << axis && step->stride[axis] == 1 ? draft->extent[axis] : 0;
}

double kiln_turned_cycles(const kiln_sketch *sketch, const kiln_draft_step *step, int axis, int lanes)
{
    const kiln_draft *draft = &sketch->draft;
    if (!can_turn(&sketch->walk->device->info, step->type) || draft->inner >> axis & 1 || draft->last_part ||
        (!draft->inner && kiln_stride_is_near(sketch, step->stride[axis], lanes)) ||
        (step->kind == KILN_STEP_LOAD && step->inputs))
        return INFINITY;
    int64_t length = swept_length(draft, step), low = INT64_MAX, high = INT64_MIN, moved = 0;
    for (const kiln_draft_step *other = draft->steps; other < draft->steps + draft->count; other++)
        if (are_neighbours(draft, step, other)) {
            low = kiln_lesser(low, (int64_t)other->literal);
            high = kiln_larger(high, (int64_t)other->literal);
            moved += length;
        }
    /* A row of several vectors is better summed along its length. Comparing its lanes takes much longer. */
    if (moved == 0 || length > (int64_t)(kiln_sketch_compares(sketch) ? COMPARED_VECTORS : 1) * lanes ||
        high - low + length > KILN_MAX_TURNED_ROW ||
        (step->kind == KILN_STEP_STORE && moved != high - low + length))
        return INFINITY;
    return (step->kind == KILN_STEP_LOAD ? LOAD_CYCLES : STORE_CYCLES) *
           (double)(kiln_divide_up(high - low + length, lanes) * lanes) / (double)moved;
}

void kiln_mark_turned(const kiln_sketch *sketch, kiln_kernel *kernel)
{
    const kiln_draft_step *steps = sketch->draft.steps;
    int axis = kiln_kernel_lane_axis(kernel), left = kernel->layout == KILN_LAYOUT_ACROSS ? MOST_TURNED : 0;
    for (int s = 0; s < kernel->step_count && left > 0; s++) {
        if (kernel->steps[s].turned || !kiln_kind_is_access(steps[s].kind) || steps[s].stride[axis] == 0 ||
            steps[s].stride[axis] == 1 ||
            kiln_turned_cycles(sketch, &steps[s], axis, kernel->lanes) >=
                kiln_spaced_cycles(sketch, &steps[s], axis, kernel->lanes))
            continue;
        for (int other = s; other < kernel->step_count; other++)
            if (are_neighbours(&sketch->draft, &steps[s], &steps[other]))
                kernel->steps[other].turned = (uint8_t)left;
        left--;
    }
}
