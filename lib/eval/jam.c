/* Does several neighbouring rows in each turn of a CPU's loop, where they share cache lines or work: the
 * channels of a pixel, the windows of a filter, or one operand of a product. Each result is computed by the
 * same steps as before. */
#include "eval/schedule.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROWS = KILN_JAMMED_ROWS,
    FEWEST_ROWS = 8 * ROWS, /* so that the threads' shares stay even */
    /* Steps times points, below which a second kernel, for the rows left over, costs more than is saved. */
    LEAST_WORK = 1 << 18,
    MOST_STEPS = 1024,      /* the compiler's time grows faster than the kernel */
    MOST_ACCUMULATORS = 16, /* half the registers; tiles of columns take stack, and get half as many */
    MOST_WAITING = 12,      /* loads that leave a few of 16 registers for the work */
    FOLD_LATENCY = 4,       /* cycles from one term of a sum to the next */
    NEIGHBOURHOOD = 8       /* accesses this close go through one pointer */
};

static const double MOST_SHARE = 0.75; /* of the work that may be left for jamming to be worth it */

/* Whether the rows are a short axis whose elements lie side by side in a result. */
static bool are_channels(const kiln_sketch *sketch, int axis)
{
    const kiln_draft *draft = &sketch->draft;
    const kiln_draft_step *store = &draft->steps[draft->count - 1];
    return axis >= 0 && kiln_sketch_may_have_channels(sketch) && store->stride[axis] == 1 &&
           store->stride[axis + 1] == draft->extent[axis] &&
           kiln_stride_is_near(sketch, draft->extent[axis], sketch->form.lanes);
}

/* Whether a row is mostly steps that each wait for the last: one accumulator's, or the folding of its lanes.
 */
static bool are_serial(const kiln_sketch *sketch)
{
    if (sketch->form.layout == KILN_LAYOUT_ACROSS)
        return sketch->form.passes == 1 && kiln_innermost_cycles(sketch) <= FOLD_LATENCY;
    /* Comparing lanes takes longer than adding them, and several passes can overlap one another instead. */
    int64_t vectors = sketch->form.passes > 1        ? KILN_SHORT_ROW_VECTORS / 2
                      : kiln_sketch_compares(sketch) ? KILN_SHORT_ROW_VECTORS * 2
                                                     : KILN_SHORT_ROW_VECTORS;
    return sketch->form.layout == KILN_LAYOUT_ALONG &&
           kiln_draft_points(&sketch->draft, sketch->draft.inner) <= vectors * sketch->form.lanes;
}

static bool accumulators_fit(const kiln_sketch *sketch)
{
    const kiln_kernel *form = &sketch->form;
    int each_pass = sketch->reductions / (form->passes > 2 ? form->passes - 1 : 1);
    return each_pass * form->accumulators * ROWS <=
           MOST_ACCUMULATORS / (form->layout == KILN_LAYOUT_COLUMNS ? 2 : 1);
}

static bool may_jam(const kiln_sketch *sketch, int rows)
{
    const kiln_draft *draft = &sketch->draft;
    bool possible = !kiln_sketch_on_gpu(sketch) && (sketch->form.passes <= 1 || are_serial(sketch)) &&
                    draft->count * rows <= MOST_STEPS && accumulators_fit(sketch);
    for (int s = 0; possible && s < draft->count; s++)
        possible = draft->steps[s].kind != KILN_STEP_PACK && draft->steps[s].kind != KILN_STEP_CHECK;
    return possible;
}

/* The steps of each row in turn, or if `abreast`, each step for all rows. Those that were made before are
 * shared.
 */
static bool repeat_rows(kiln_draft *rows, const kiln_draft *draft, int axis, int count, bool abreast)
{
    int *copies = calloc((size_t)count * (size_t)draft->count, sizeof *copies);
    bool ready = kiln_draft_open(rows, draft) && copies;
    /* The last part of a split is shorter, and stays behind. */
    bool parts = draft->last_part && axis == draft->part_axis;
    rows->extent[axis] = (draft->extent[axis] - parts) / count;
    rows->last_part = parts ? 0 : draft->last_part;
    for (int n = 0; ready && n < count * draft->count; n++) {
        int row = abreast ? n % count : n / draft->count, s = abreast ? n / count : n % draft->count;
        kiln_draft_step step = draft->steps[s];
        step.offset += step.stride[axis] * row;
        step.stride[axis] *= rows->extent[axis] > 1 ? count : 0;
        for (int i = 0; i < step.inputs; i++)
            step.in[i] = copies[step.in[i] * count + row];
        copies[s * count + row] = kiln_draft_add(rows, step);
    }
    free(copies);
    return ready && !rows->failed;
}

/* Whether a step can be done at once, and reads nothing new that moves along the rows. */
static bool is_at_hand(const kiln_draft_step *step, int lane_axis, const int *copies)
{
    for (int i = 0; i < step->inputs; i++)
        if (copies[step->in[i]] < 0)
            return false;
    return step->kind == KILN_STEP_LOAD ? !step->stride[lane_axis] : step->kind != KILN_STEP_STORE;
}

/* Puts all that can use a load straight after it, so that few loads wait in registers. The stores come last.
 */
static bool interleave(kiln_draft *jammed, const kiln_draft *rows, int lane_axis)
{
    int *copies = kiln_draft_no_copies(rows);
    bool ready = kiln_draft_open(jammed, rows) && copies;
    for (int first = 0; ready && first < rows->count; first++) {
        if (copies[first] >= 0 || kiln_kind_is_access(rows->steps[first].kind))
            continue;
        kiln_draft_copy(jammed, rows, first, copies);
        for (int s = 0; s < rows->count; s++)
            if (copies[s] < 0 && is_at_hand(&rows->steps[s], lane_axis, copies))
                kiln_draft_copy(jammed, rows, s, copies);
    }
    for (int s = 0; ready && s < rows->count; s++)
        kiln_draft_copy(jammed, rows, s, copies);
    free(copies);
    return ready && !jammed->failed;
}

/* The most loads along the lanes that wait at once for their last reader. */
static int most_waiting(const kiln_draft *draft, int lane_axis)
{
    bool read[MOST_STEPS] = {0};
    int waiting = 0, most = 0;
    for (int s = draft->count - 1; s >= 0; s--) {
        waiting -= read[s];
        for (int i = 0; i < draft->steps[s].inputs; i++) {
            int in = draft->steps[s].in[i];
            if (draft->steps[in].kind == KILN_STEP_LOAD && draft->steps[in].stride[lane_axis] && !read[in]) {
                read[in] = true;
                waiting++;
            }
        }
        most = waiting > most ? waiting : most;
    }
    return most;
}

static bool jam(kiln_draft *jammed, const kiln_sketch *sketch, int axis, int count, bool abreast)
{
    kiln_draft rows;
    bool ready = repeat_rows(&rows, &sketch->draft, axis, count, abreast) &&
                 interleave(jammed, &rows, kiln_kernel_lane_axis(&sketch->form));
    kiln_draft_close(&rows);
    return ready;
}

/* A filter that goes down its columns would hold every tap of one row's window for the next row. */
static bool jam_in_best_order(kiln_draft *jammed, const kiln_sketch *sketch, int axis, int count)
{
    if (!jam(jammed, sketch, axis, count, false))
        return false;
    int lane_axis = kiln_kernel_lane_axis(&sketch->form), waiting = most_waiting(jammed, lane_axis);
    if (waiting <= MOST_WAITING)
        return true;
    kiln_draft abreast = {0};
    bool ready = jam(&abreast, sketch, axis, count, true);
    if (ready && most_waiting(&abreast, lane_axis) <= waiting * 3 / 4) {
        kiln_draft_close(jammed);
        *jammed = abreast;
    } else {
        kiln_draft_close(&abreast);
    }
    return ready;
}

/* Registers would not hold a pointer for every tap, so neighbours differ by literals instead. */
static void share_pointers(kiln_draft *draft)
{
    for (kiln_draft_step *step = draft->steps; step < draft->steps + draft->count; step++)
        for (const kiln_draft_step *other = draft->steps; other < step && kiln_kind_is_access(step->kind);
             other++)
            if (other->kind == step->kind && other->slot == step->slot &&
                llabs(step->offset - other->offset) <= NEIGHBOURHOOD &&
                memcmp(other->stride, step->stride, sizeof step->stride) == 0) {
                step->literal += (uint64_t)(step->offset - other->offset);
                step->offset = other->offset;
                break;
            }
}

int kiln_jam_rows(kiln_sketch *sketch, kiln_sketch *jammed)
{
    kiln_draft *draft = &sketch->draft;
    int axis = sketch->form.outer - (sketch->form.layout == KILN_LAYOUT_ALONG ? 1 : 2);
    *jammed = (kiln_sketch){.walk = sketch->walk, .form = sketch->form, .jammed = true};
    bool channels = are_channels(sketch, axis);
    int count = channels ? (int)draft->extent[axis] : ROWS;
    if (axis < 0 ||
        (!channels && (draft->extent[axis] < FEWEST_ROWS ||
                       (double)kiln_draft_points(draft, ~0U) * draft->count < LEAST_WORK)) ||
        !may_jam(sketch, count))
        return 0;
    if (!jam_in_best_order(&jammed->draft, sketch, axis, count) || !kiln_find_levels(jammed))
        return -1;
    if (!channels && !are_serial(sketch) &&
        kiln_innermost_cycles(jammed) > MOST_SHARE * ROWS * kiln_innermost_cycles(sketch))
        return 0;
    share_pointers(&jammed->draft);
    int64_t done = jammed->draft.extent[axis] * count;
    draft->extent[axis] -= done;
    for (int s = 0; s < draft->count; s++)
        draft->steps[s].offset += draft->steps[s].stride[axis] * done;
    return 1;
}
