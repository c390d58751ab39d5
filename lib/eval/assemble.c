/* Writes a scheduled draft out as a kernel, which holds no sizes, and the words that hold them. */
#include "eval/schedule.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    KEPT_COST = 6,         /* the least that is worth a trip through scratch */
    KEPT_COST_ACROSS = 12, /* in a sweep of a few terms, which waits for that trip */
    MOST_KEPT = 3,
    MOST_PREFETCHED = 12 /* each takes a turn at the load ports, and a register */
};

/* What a word means. Equal meanings share a word, which also tells the compiler that they are equal. */
typedef struct meaning {
    int role; /* an axis for a stride, or one of the following */
    int slot;
    int64_t value;
} meaning;
enum { ROLE_OFFSET = KILN_MAX_AXES, ROLE_NUMBER, ROLE_DISTANCE };

typedef struct assembly {
    const kiln_sketch *sketch;
    kiln_job *job;
    kiln_kernel *kernel;
    meaning *meanings;
    int words, buffers;
} assembly;

static const kiln_vertex *stored_vertex(const kiln_walk *walk, int slot)
{
    return slot >= 0 && slot < walk->count && walk->vertices[slot].kind == KILN_NODE_STORED
               ? &walk->vertices[slot]
               : NULL;
}

static int parts_of(const kiln_vertex *vertex)
{
    return kiln_dtype_is(vertex->node->dtype, KILN_CLASS_COMPLEX) ? 2 : 1;
}

static int16_t word_for(assembly *a, int role, int slot, int64_t value)
{
    int first = kiln_kernel_word(a->kernel, KILN_FIXED_WORDS), word = first;
    while (word < a->words && (a->meanings[word].role != role || a->meanings[word].slot != slot ||
                               a->meanings[word].value != value))
        word++;
    if (word == a->words) {
        a->meanings[a->words++] = (meaning){role, slot, value};
        a->job->words[word] = (uint64_t)value;
        if (slot != KILN_NO_SLOT)
            a->job->bindings[a->job->binding_count++] = (kiln_binding){
                word, slot, role == ROLE_OFFSET ? parts_of(&a->sketch->walk->vertices[slot]) : 0,
                (uint64_t)value};
    }
    return (int16_t)word;
}

static uint8_t buffer_for(assembly *a, int slot)
{
    int buffer = 0;
    while (buffer < a->buffers && a->job->slots[buffer] != slot)
        buffer++;
    if (buffer == a->buffers)
        a->job->slots[a->buffers++] = slot;
    return (uint8_t)buffer;
}

int64_t kiln_first_element(const kiln_sketch *sketch, const kiln_draft_step *step)
{
    const kiln_vertex *vertex = stored_vertex(sketch->walk, step->slot);
    return step->offset + (int64_t)step->literal +
           (vertex ? vertex->node->storage.offset * parts_of(vertex) : 0);
}

static bool is_aligned(const assembly *a, const kiln_draft_step *step)
{
    const kiln_vertex *vertex = stored_vertex(a->sketch->walk, step->slot);
    int lane_axis = kiln_kernel_lane_axis(a->kernel);
    int64_t offsets = kiln_first_element(a->sketch, step);
    for (int axis = 0; axis < a->kernel->axes; axis++)
        offsets |= axis == lane_axis ? 0 : step->stride[axis];
    return step->stride[lane_axis] == 1 && offsets % a->kernel->lanes == 0 &&
           (step->kind == KILN_STEP_STORE || !step->inputs) &&
           !(vertex && vertex->node->storage.buffer->unaligned);
}

static void set_place(assembly *a, const kiln_draft_step *from, kiln_step *to)
{
    const kiln_draft *draft = &a->sketch->draft;
    bool access = kiln_kind_is_access(from->kind),
         bound = access && stored_vertex(a->sketch->walk, from->slot);
    if (bound || from->offset)
        to->word = word_for(a, ROLE_OFFSET, bound ? from->slot : KILN_NO_SLOT, from->offset);
    double span = 0;
    for (int axis = 0; axis < draft->axes; axis++) {
        int64_t stride = from->stride[axis];
        span += (double)llabs(stride) * (double)draft->extent[axis];
        if (stride != 0)
            to->stride[axis] =
                (int16_t)(stride == 1 ? KILN_STRIDE_UNIT : word_for(a, axis, KILN_NO_SLOT, stride));
    }
    int64_t apart = from->stride[kiln_kernel_lane_axis(a->kernel)];
    if (access && kiln_stride_is_near(a->sketch, apart, a->kernel->lanes))
        to->near = (int8_t)apart;
    if (kiln_sketch_on_gpu(a->sketch)) {
        a->kernel->wide |= span > INT32_MAX / 2;
        to->aligned = access && is_aligned(a, from);
    }
}

static bool is_steady(const kiln_kernel *kernel, const kiln_step *step)
{
    if (step->kind == KILN_STEP_POSITION)
        return step->stride[kiln_kernel_lane_axis(kernel)] == KILN_STRIDE_UNIT;
    if (step->kind != KILN_STEP_APPLY || step->inputs != 2)
        return false;
    const kiln_step *first = &kernel->steps[step->in[0]], *second = &kernel->steps[step->in[1]];
    switch (step->op) {
    case KILN_OP_ADD:
        return first->varying != second->varying && (first->steady || second->steady);
    case KILN_OP_CLAMP:
        return first->steady && !second->varying;
    case KILN_OP_MODULO:
    case KILN_OP_WRAP:
    case KILN_OP_MIRROR:
    case KILN_OP_REFLECT:
        /* These could turn an earlier fall into a rise. */
        return first->steady && first->kind == KILN_STEP_POSITION && !second->varying;
    default:
        return false;
    }
}

/* A concatenation's edges are not such: each is crossed wherever another piece is read. */
static bool is_seldom(const assembly *a, const kiln_draft_step *edge)
{
    enum { FEWEST_VECTORS = 4 };
    const kiln_draft *draft = &a->sketch->draft;
    const kiln_draft_step *position = &draft->steps[edge->in[0]], *length = &draft->steps[edge->in[1]];
    int64_t run = draft->extent[kiln_kernel_lane_axis(a->kernel)];
    if (kiln_sketch_on_gpu(a->sketch) || a->kernel->staggered ||
        run < (int64_t)FEWEST_VECTORS * a->kernel->lanes || position->kind != KILN_STEP_POSITION ||
        length->kind != KILN_STEP_SCALAR)
        return false;
    int64_t first = position->offset + (int64_t)position->literal;
    int64_t within = kiln_lesser(first + run, length->offset) - kiln_larger(first, 0);
    return edge->op == KILN_OP_WRAP || within > run / 2;
}

static void set_step(assembly *a, int s)
{
    const kiln_draft_step *from = &a->sketch->draft.steps[s];
    kiln_step *to = &a->kernel->steps[s];
    to->kind = from->kind;
    to->op = from->op;
    to->type = from->type;
    to->inputs = from->inputs;
    to->literal = from->literal;
    to->pass = a->sketch->levels[s].pass;
    to->inner = a->sketch->levels[s].inner;
    if (kiln_kind_is_access(from->kind) || from->kind == KILN_STEP_PACK || from->kind == KILN_STEP_CHECK)
        to->buffer = buffer_for(a, from->slot);
    if (kiln_kind_is_access(from->kind) || from->kind == KILN_STEP_POSITION)
        set_place(a, from, to);
    if (from->kind == KILN_STEP_SCALAR || from->kind == KILN_STEP_CHECK)
        to->word = word_for(a, ROLE_NUMBER, from->kind == KILN_STEP_SCALAR ? from->slot : KILN_NO_SLOT,
                            from->offset);
    to->varying =
        to->stride[kiln_kernel_lane_axis(a->kernel)] != KILN_STRIDE_NONE || from->kind == KILN_STEP_PACK;
    for (int i = 0; i < from->inputs; i++) {
        to->in[i] = (uint16_t)from->in[i];
        to->varying |= a->kernel->steps[from->in[i]].varying;
    }
    if (kiln_step_is_reduction(to))
        to->varying = a->kernel->layout != KILN_LAYOUT_ALONG;
    to->steady = is_steady(a->kernel, to);
    to->seldom = to->steady && kiln_kind_is_edge(to->kind, to->op) && is_seldom(a, from);
}

/* Marks the values that several passes need and that are dear to get again: costly operations, and on a GPU
 * loads too. The sets of passes flow back from the sinks. */
static void mark_kept(assembly *a, uint32_t *passes)
{
    kiln_kernel *kernel = a->kernel;
    bool gpu = kiln_sketch_on_gpu(a->sketch);
    int longest = kernel->layout == KILN_LAYOUT_ALONG ? KILN_MAX_KEPT_ROW : KILN_MAX_TURNED_ROW;
    bool fits = kernel->axes == kernel->outer + 1 && a->sketch->draft.extent[kernel->outer] <= longest;
    unsigned least_cost = kernel->layout == KILN_LAYOUT_ALONG ? KEPT_COST : KEPT_COST_ACROSS;
    int left = (gpu ? kernel->sweeps > 0 : fits) && kernel->passes < 32 ? MOST_KEPT : 0;
    for (int s = kernel->step_count - 1; s >= 0 && left > 0; s--) {
        kiln_step *step = &kernel->steps[s];
        if (kiln_step_is_reduction(step) || (kiln_step_is_effect(step) && step->inner))
            passes[s] = 1U << step->pass;
        bool dear = step->kind == KILN_STEP_APPLY ? kiln_ops[step->op].cost >= least_cost
                                                  : gpu && step->kind == KILN_STEP_LOAD;
        if (step->inner && dear && (passes[s] & (passes[s] - 1))) {
            step->kept = (uint8_t)__builtin_ctz(passes[s]);
            kernel->staggered &= passes[s] >> step->kept == 3;
            passes[s] &= -passes[s];
            left--;
        }
        for (int i = 0; i < step->inputs; i++)
            passes[step->in[i]] |= kernel->steps[step->in[i]].inner ? passes[s] : 0;
    }
}

/* A sweep of columns visits each vector again for every row, so it keeps the outer values that it reads. */
static void mark_kept_columns(kiln_kernel *kernel)
{
    int left = MOST_KEPT;
    for (const kiln_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
        for (int i = 0; i < step->inputs && step->inner && left > 0; i++) {
            kiln_step *input = &kernel->steps[step->in[i]];
            if (!input->inner && input->varying && input->kind == KILN_STEP_APPLY && !input->kept) {
                input->kept = 1;
                left--;
            }
        }
}

static void mark_prefetched(assembly *a)
{
    int runs = 0;
    a->kernel->close_ahead = kiln_prefetches_close(a->sketch, a->job);
    for (int s = 0; s < a->kernel->step_count && runs < MOST_PREFETCHED; s++) {
        int64_t distance = kiln_distance_ahead(a->sketch, a->job, s);
        if (distance)
            a->kernel->steps[s].ahead = word_for(a, ROLE_DISTANCE, KILN_NO_SLOT, distance);
        runs += distance != 0;
    }
    a->kernel->close_ahead &= runs > 0;
}

/* Wide accesses need alignment. Without it, or with computed positions, threads that read neighbouring
 * elements are what coalesces. A PACK keeps the order of its lanes. */
static bool should_stripe(const kiln_kernel *kernel)
{
    bool misaligned = false;
    for (int s = 0; s < kernel->step_count; s++) {
        const kiln_step *step = &kernel->steps[s];
        bool swept = step->inner || kernel->passes == 0;
        if (step->kind == KILN_STEP_PACK)
            return false;
        misaligned |= kiln_kind_is_access(step->kind) && step->varying && !step->aligned && swept;
    }
    return misaligned;
}

static void fill(assembly *a, uint32_t *scratch)
{
    const kiln_draft *draft = &a->sketch->draft;
    kiln_kernel *kernel = a->kernel;
    const kiln_kernel *form = &a->sketch->form;
    kernel->step_count = (uint16_t)draft->count;
    kernel->group_size = form->group_size;
    kernel->team = form->team;
    kernel->outer = form->outer;
    kernel->axes = form->axes;
    kernel->passes = form->passes;
    kernel->layout = form->layout;
    kernel->lanes = form->lanes;
    kernel->accumulators = form->accumulators;
    kernel->sweeps = form->sweeps;
    kernel->staggered = kiln_may_stagger(a->sketch);
    kernel->ragged = draft->last_part != 0;
    kernel->part_axis = kernel->ragged ? (uint8_t)draft->part_axis : 0;
    a->words = kiln_kernel_word(kernel, KILN_FIXED_WORDS);
    for (int axis = 0; axis < draft->axes; axis++) {
        a->job->words[axis] = (uint64_t)draft->extent[axis];
        kernel->wide |= kiln_sketch_on_gpu(a->sketch) && draft->extent[axis] > INT32_MAX / 2;
    }
    a->job->words[kiln_kernel_word(kernel, KILN_WORD_LAST_PART)] = (uint64_t)draft->last_part;
    for (int s = 0; s < draft->count; s++)
        set_step(a, s);
    kernel->buffer_count = a->buffers < UINT8_MAX ? (uint8_t)a->buffers : UINT8_MAX;
    if (kernel->layout == KILN_LAYOUT_COLUMNS)
        mark_kept_columns(kernel);
    else
        mark_kept(a, scratch);
    kiln_mark_turned(a->sketch, kernel);
    kernel->striped = kiln_sketch_on_gpu(a->sketch) && should_stripe(kernel);
    kernel->whole = kernel->sweeps && !kernel->striped && draft->extent[draft->axes - 1] % kernel->lanes == 0;
    kiln_choose_groups(a->sketch, a->job);
    kiln_align_runs(a->sketch, a->job);
    mark_prefetched(a);
    kernel->word_count = (uint16_t)a->words;
}

kiln_status kiln_assemble(const kiln_sketch *sketch, kiln_job *job)
{
    size_t steps = (size_t)sketch->draft.count;
    size_t words = KILN_MAX_AXES + KILN_FIXED_WORDS + steps * (size_t)(1 + sketch->draft.axes);
    job->kernel = calloc(1, sizeof *job->kernel + steps * sizeof *job->kernel->steps);
    job->words = calloc(words, sizeof *job->words);
    job->slots = calloc(steps, sizeof *job->slots);
    job->bindings = calloc(steps, sizeof *job->bindings);
    assembly a = {sketch, job, job->kernel, calloc(words, sizeof *a.meanings), 0, 0};
    uint32_t *scratch = calloc(steps, sizeof *scratch);
    bool ready = job->kernel && job->words && job->slots && job->bindings && a.meanings && scratch;
    if (ready)
        fill(&a, scratch);
    free(a.meanings);
    free(scratch);
    return ready ? KILN_OK : kiln_fail_memory();
}
