/* Chooses the axis and the number of a kernel's lanes, and hands the rest of the mapping to the CPU's or the
 * GPU's. */
#include "eval/schedule.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_COLUMN_REDUCTIONS = 8, /* each takes a tile of accumulators on the stack */
    /* In a narrower tile each sum would wait for its own last store, and a part of the rows stays cached
       anyway. */
    MOST_VECTORS_ACROSS = 3
};

static bool is_read_by_arithmetic(const kiln_draft *draft, int step)
{
    for (int s = step + 1; s < draft->count; s++)
        for (int i = 0; i < draft->steps[s].inputs; i++)
            if (draft->steps[s].in[i] == step && draft->steps[s].kind < KILN_STEP_STORE)
                return true;
    return false;
}

/* Whether lanes of under four bytes would do: OpenCL has no such vectors, and processors have only the
 * plainest operations on them. */
static bool may_be_narrow(const kiln_sketch *sketch, int axis)
{
    enum { FEWEST_FOLDED = 64 }; /* fewer would leave most lanes idle, and those must still be folded */
    const kiln_draft *draft = &sketch->draft;
    bool plain = sketch->walk->device->info.dialect == KILN_DIALECT_HOST && !draft->last_part &&
                 draft->extent[axis] >= (draft->inner ? FEWEST_FOLDED : 0);
    for (const kiln_draft_step *step = draft->steps; plain && step < draft->steps + draft->count; step++)
        plain =
            kiln_dtypes[step->type].size < 4 && (step->stride[axis] == 0 || step->stride[axis] == 1) &&
            (step->kind != KILN_STEP_APPLY || kiln_ops[step->op].cost == 1 || step->op == KILN_OP_DIVIDE_BY);
    return plain;
}

static int narrow_lanes(const kiln_sketch *sketch)
{
    int size = 1;
    for (int s = 0; s < sketch->draft.count; s++)
        size = kiln_dtypes[sketch->draft.steps[s].type].size == 2 ? 2 : size;
    return (int)sketch->walk->device->info.vector_bytes / size;
}

/* Whether a step of 64 bits serves only draws that are then cut down to 32 bits or fewer. A CPU makes those
 * apart from the kernel's lanes. */
static bool only_draws(const kiln_draft *draft, int step)
{
    const kiln_draft_step *own = &draft->steps[step];
    bool is_draw = kiln_kind_is_short_draw(own->kind, own->op);
    if (!is_draw && own->kind != KILN_STEP_SCALAR && own->kind != KILN_STEP_POSITION &&
        own->kind != KILN_STEP_CONVERT && own->kind != KILN_STEP_BITCAST)
        return false;
    for (int s = step + 1; s < draft->count; s++) {
        const kiln_draft_step *reader = &draft->steps[s];
        for (int i = 0; i < reader->inputs; i++)
            if (reader->in[i] == step &&
                !(kiln_dtypes[reader->type].size < 8 ? is_draw && reader->kind == KILN_STEP_CONVERT
                                                     : only_draws(draft, s)))
                return false;
    }
    return true;
}

/* Bytes in the widest type. A result that is only widened after the sweep and stored does not count. */
static int widest_type(const kiln_sketch *sketch)
{
    const kiln_draft *draft = &sketch->draft;
    for (int s = 0; s < draft->count; s++) {
        const kiln_draft_step *step = &draft->steps[s];
        bool moved = step->kind == KILN_STEP_CONVERT || kiln_kind_is_access(step->kind);
        if (kiln_dtypes[step->type].size == 8 && (kiln_sketch_on_gpu(sketch) || !only_draws(draft, s)) &&
            (!draft->inner || sketch->levels[s].inner || !moved || is_read_by_arithmetic(draft, s)))
            return 8;
    }
    return 4;
}

/* Whether the sweep streams through memory that is contiguous along the outer `axis`, and is more than a
 * vector can sweep alone within the first-level cache. */
static bool streams_along(const kiln_sketch *sketch, int axis)
{
    enum { CACHED_BYTES = 16384 };
    const kiln_draft *draft = &sketch->draft;
    for (int s = 0; s < draft->count; s++) {
        const kiln_draft_step *step = &draft->steps[s];
        double span = 0;
        for (int a = 0; a < draft->axes; a++)
            span += draft->inner >> a & 1 ? (double)llabs(step->stride[a]) * (double)draft->extent[a] : 0;
        if (sketch->levels[s].inner && step->kind == KILN_STEP_LOAD && step->stride[axis] == 1 &&
            (step->inputs || span * kiln_dtypes[step->type].size > CACHED_BYTES))
            return true;
    }
    return false;
}

int kiln_choose_lanes(kiln_sketch *sketch)
{
    enum { GPU_VECTOR_BYTES = 16, GPU_COALESCED_LANES = 8 };
    const kiln_draft *draft = &sketch->draft;
    bool gpu = kiln_sketch_on_gpu(sketch);
    int lanes = (gpu ? GPU_VECTOR_BYTES : (int)sketch->walk->device->info.vector_bytes) / widest_type(sketch);
    /* A kernel of several passes cannot be split, so only lanes along a long sweep keep its sums short. */
    bool must_go_along = draft->last_part || (sketch->form.passes > 1 &&
                                              kiln_draft_points(draft, draft->inner) > KILN_LONGEST_COLUMN);
    int best = draft->axes - 1;
    double least = INFINITY;
    for (int a = draft->axes - 1; a >= 0; a--) {
        bool inner = draft->inner >> a & 1;
        /* One outer point leaves nothing to choose; not asking keeps one kernel for every length. */
        if (!inner && draft->inner && (must_go_along || draft->extent[a] == 1))
            continue;
        double cycles = kiln_kernel_cycles(sketch, a, gpu ? GPU_COALESCED_LANES : lanes);
        if (cycles < 0.9 * least) {
            best = a;
            least = cycles;
        }
    }
    sketch->form.lanes = (uint8_t)(may_be_narrow(sketch, best) ? narrow_lanes(sketch) : lanes);
    sketch->form.layout = draft->inner >> best & 1 ? KILN_LAYOUT_ALONG : KILN_LAYOUT_ACROSS;
    if (sketch->form.layout == KILN_LAYOUT_ACROSS && !gpu && sketch->form.passes == 1 &&
        draft->extent[best] > MOST_VECTORS_ACROSS * lanes && sketch->reductions <= MOST_COLUMN_REDUCTIONS &&
        streams_along(sketch, best))
        sketch->form.layout = KILN_LAYOUT_COLUMNS;
    return best;
}

int64_t kiln_choose_part(kiln_sketch *sketch)
{
    sketch->form.team = sketch->form.group_size = sketch->form.accumulators = 1;
    int64_t most = kiln_sketch_on_gpu(sketch) ? kiln_gpu_part(sketch) : kiln_cpu_part(sketch);
    bool possible = sketch->form.passes == 1 && !sketch->draft.last_part;
    return possible && most < kiln_draft_points(&sketch->draft, sketch->draft.inner) ? most : 0;
}

bool kiln_sketch_transposes(const kiln_sketch *sketch)
{
    int column = sketch->form.outer - 1;
    for (int s = 0; s < sketch->draft.count && column > 0 && sketch->form.passes == 0; s++) {
        const kiln_draft_step *step = &sketch->draft.steps[s];
        if (kiln_kind_is_access(step->kind) && step->stride[column - 1] != 0 &&
            llabs(step->stride[column]) > 2 && llabs(step->stride[column - 1]) <= 2)
            return true;
    }
    return false;
}

void kiln_choose_groups(const kiln_sketch *sketch, kiln_job *job)
{
    job->cycles = kiln_kernel_cycles(sketch, kiln_kernel_lane_axis(job->kernel), job->kernel->lanes);
    if (kiln_sketch_on_gpu(sketch))
        kiln_gpu_groups(sketch, job);
    else
        kiln_cpu_groups(sketch, job);
}
