/* Chooses how a kernel's points are shared among lanes, threads and groups. */
#include "eval/schedule.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* CPU: a lane adds up a few hundred terms before its sum is set aside, which keeps float sums accurate
     * and gives threads parts to share. */
    CPU_LONGEST_ROW = 65536,
    CPU_ROW_PART = 16384,
    CPU_LONGEST_COLUMN = 512,
    CPU_COLUMN_PART = 256,
    CPU_CYCLES_PER_THREAD = 8000, /* a few times what waking a thread costs */
    CPU_TASKS_PER_THREAD = 8,     /* bounds the imbalance of an even split */
    CPU_TILE_ROWS = 32, /* of a transposing kernel: whole cache lines down, and runs to prefetch across */
    CPU_TILE_COLUMNS = 256,
    MOST_STAGED_LOADS = 2,      /* each takes up to 32 KiB of stack */
    MOST_COLUMN_REDUCTIONS = 8, /* each takes a tile of accumulators on the stack */

    GPU_GROUP = 256,
    GPU_WARP = 32,
    GPU_THREADS_PER_UNIT = 2048,
    GPU_FEWEST_SWEEPS = 8, /* vectors that a thread folds: fewer do not pay for its team's exchange */
    GPU_MOST_SWEEPS = 64,
    GPU_MOST_KEPT_SWEEPS = 8 /* kept vectors live in registers */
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

/* Bytes in the widest type. A result that is only widened after the sweep and stored does not count. */
static int widest_type(const kiln_sketch *sketch)
{
    const kiln_draft *draft = &sketch->draft;
    for (int s = 0; s < draft->count; s++) {
        const kiln_draft_step *step = &draft->steps[s];
        bool moved = step->kind == KILN_STEP_CONVERT || kiln_kind_is_access(step->kind);
        if (kiln_dtypes[step->type].size == 8 &&
            (!draft->inner || sketch->levels[s].inner || !moved || is_read_by_arithmetic(draft, s)))
            return 8;
    }
    return 4;
}

/* Whether a step differs along an axis; it is taken to, if that is not known within `depth` steps. */
static bool varies_along(const kiln_draft *draft, int s, int axis, int depth) /* NOLINT(misc-no-recursion) */
{
    const kiln_draft_step *step = &draft->steps[s];
    bool varies = step->stride[axis] != 0 || (depth == 0 && step->inputs > 0);
    for (int i = 0; i < step->inputs && !varies; i++)
        varies = varies_along(draft, step->in[i], axis, depth - 1);
    return varies;
}

/* Rough cycles for one vector of a step, with the lanes along `axis`, or along none for -1. */
static double step_cycles(const kiln_sketch *sketch, const kiln_draft_step *step, int axis, int lanes)
{
    enum {
        NEAR = 16, /* a stride within which neighbouring lanes share cache lines */
        DEEPEST_INDEX = 4
    };
    if (step->kind == KILN_STEP_APPLY)
        return kiln_ops[step->op].cost / 2.0;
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
    if (kiln_stride_is_near(sketch, stride, lanes))
        return (double)llabs(stride) * (step->kind == KILN_STEP_STORE ? 2 : 1.25);
    return lanes * (llabs(stride) <= NEAR ? 1 : 2) * (step->kind == KILN_STEP_STORE ? 1.25 : 1);
}

static double kernel_cycles(const kiln_sketch *sketch, int axis, int lanes)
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
                                              kiln_draft_points(draft, draft->inner) > CPU_LONGEST_COLUMN);
    int best = draft->axes - 1;
    double least = INFINITY;
    for (int a = draft->axes - 1; a >= 0; a--) {
        bool inner = draft->inner >> a & 1;
        /* One outer point leaves nothing to choose; not asking keeps one kernel for every length. */
        if (!inner && draft->inner && (must_go_along || draft->extent[a] == 1))
            continue;
        double cycles = kernel_cycles(sketch, a, gpu ? GPU_COALESCED_LANES : lanes);
        if (cycles < 0.9 * least) {
            best = a;
            least = cycles;
        }
    }
    sketch->form.lanes = (uint8_t)(may_be_narrow(sketch, best) ? narrow_lanes(sketch) : lanes);
    sketch->form.layout = draft->inner >> best & 1 ? KILN_LAYOUT_ALONG : KILN_LAYOUT_ACROSS;
    if (sketch->form.layout == KILN_LAYOUT_ACROSS && !gpu && sketch->form.passes == 1 &&
        draft->extent[best] > lanes && sketch->reductions <= MOST_COLUMN_REDUCTIONS &&
        streams_along(sketch, best))
        sketch->form.layout = KILN_LAYOUT_COLUMNS;
    return best;
}

/* Comparing and choosing takes twice as long as adding, and so twice the accumulators, if the registers hold
 * them. */
static bool compares(const kiln_sketch *sketch)
{
    for (const kiln_draft_step *step = sketch->draft.steps; step < sketch->draft.steps + sketch->draft.count;
         step++)
        if (step->kind == KILN_STEP_SEARCH ||
            (step->kind == KILN_STEP_REDUCE && kiln_dtype_is(step->type, KILN_CLASS_FLOAT) &&
             (step->op == KILN_OP_MAXIMUM || step->op == KILN_OP_MINIMUM)))
            return sketch->walk->device->info.vector_bytes >= 64;
    return false;
}

static int64_t cpu_part(kiln_sketch *sketch)
{
    enum { SHORT_ROW = 32, LONG_ROW = 2048 };
    const kiln_draft *draft = &sketch->draft;
    int64_t length = kiln_draft_points(draft, draft->inner);
    if (sketch->form.layout != KILN_LAYOUT_ALONG)
        return length > CPU_LONGEST_COLUMN ? CPU_COLUMN_PART : 0;
    /* Independent sums hide the adder's latency; many reductions are independent as it is. */
    int each_pass = sketch->reductions / sketch->form.passes;
    bool brief = length <= SHORT_ROW && draft->extent[0] > 1;
    sketch->form.accumulators = brief || each_pass > 4 ? 1 : each_pass > 2 ? 2 : 4;
    if (sketch->reductions == 1 && compares(sketch) && (length >= LONG_ROW || draft->extent[0] == 1))
        sketch->form.accumulators = 8;
    /* Short rows leave lanes idle, and the busy ones add more terms. */
    int64_t idle = kiln_divide_up(sketch->form.lanes, draft->extent[draft->axes - 1]);
    return length > CPU_LONGEST_ROW / idle ? CPU_ROW_PART / idle : 0;
}

/* The largest power of two that the device allows in a group, up to `wanted`. */
static uint16_t group_of(const kiln_sketch *sketch, unsigned wanted)
{
    while (wanted > 1 && wanted > sketch->walk->device->info.max_group_size)
        wanted /= 2;
    return (uint16_t)wanted;
}

static unsigned row_team(const kiln_sketch *sketch, int64_t points, int64_t machine)
{
    int64_t vectors = kiln_divide_up(sketch->draft.extent[sketch->draft.axes - 1], sketch->form.lanes);
    if (sketch->draft.last_part)
        return GPU_WARP;
    if (points == 1 || vectors > (int64_t)GPU_WARP * GPU_MOST_KEPT_SWEEPS ||
        (vectors >= GPU_GROUP / 2 && points * GPU_WARP < machine / 4))
        return GPU_GROUP;
    return vectors > GPU_WARP ? GPU_WARP : vectors > 4 ? 8 : 2;
}

static unsigned column_team(int64_t vectors, int64_t length, int64_t machine)
{
    enum { SHORT_COLUMN = 32, FEW_VECTORS = 512 };
    if (length <= SHORT_COLUMN || vectors >= machine / 2)
        return 1;
    return vectors < 8 || (vectors < FEW_VECTORS && length <= (int64_t)64 * 2 * GPU_FEWEST_SWEEPS) ? 64 : 8;
}

static int64_t gpu_part(kiln_sketch *sketch)
{
    enum { WAVES = 4, LONGEST_SUM = 1024 };
    const kiln_draft *draft = &sketch->draft;
    kiln_kernel *form = &sketch->form;
    bool along = form->layout == KILN_LAYOUT_ALONG;
    int64_t machine = (int64_t)sketch->walk->device->info.units * GPU_THREADS_PER_UNIT;
    int64_t points = kiln_divide_up(kiln_draft_points(draft, ~draft->inner), along ? 1 : form->lanes);
    int64_t length = kiln_draft_points(draft, draft->inner), last = draft->extent[draft->axes - 1];
    form->team = group_of(sketch, along ? row_team(sketch, points, machine)
                                        : column_team(points, draft->inner ? last : 1, machine));
    /* Threads that loop alone are few and slow; smaller groups spread them over the whole chip. */
    form->group_size = group_of(sketch, form->team == 1 && draft->inner ? GPU_GROUP / 4 : GPU_GROUP);
    int64_t stride = (int64_t)form->team * (along ? form->lanes : 1);
    int64_t sweeps = length / last * kiln_divide_up(last, stride);
    if (along && form->passes > 1 && length == last && sweeps <= GPU_MOST_KEPT_SWEEPS)
        for (form->sweeps = 1; form->sweeps < sweeps;)
            form->sweeps *= 2;
    if (sweeps <= (int64_t)(form->team == 1 ? 8 : 2) * GPU_FEWEST_SWEEPS ||
        (sweeps <= LONGEST_SUM && points * form->team >= machine))
        return 0;
    int64_t each = sweeps * points * form->team / (machine * WAVES);
    each = each < GPU_FEWEST_SWEEPS ? GPU_FEWEST_SWEEPS : each > GPU_MOST_SWEEPS ? GPU_MOST_SWEEPS : each;
    int64_t row_sweeps = kiln_divide_up(last, stride);
    return row_sweeps > each ? each * stride : each / row_sweeps * last;
}

int64_t kiln_choose_part(kiln_sketch *sketch)
{
    sketch->form.team = sketch->form.group_size = sketch->form.accumulators = 1;
    int64_t most = kiln_sketch_on_gpu(sketch) ? gpu_part(sketch) : cpu_part(sketch);
    bool possible = sketch->form.passes == 1 && !sketch->draft.last_part;
    return possible && most < kiln_draft_points(&sketch->draft, sketch->draft.inner) ? most : 0;
}

/* Whether some array is contiguous down the rows, and not along them. */
static bool transposes(const kiln_sketch *sketch)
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
        ready[s] += STEP_CYCLES + (int)kiln_ops[step->op].cost;
        longest = ready[s] > longest ? ready[s] : longest;
    }
    return longest;
}

/* Each load at an edge is a branch and much code. */
static bool crosses_edges(const kiln_kernel *kernel)
{
    for (const kiln_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
        if (step->varying && kiln_kind_is_edge(step->kind, step->op))
            return true;
    return false;
}

/* A processor looks only so far ahead, so it cannot overlap long chains of steps by itself. But each further
 * vector costs the compiler time and registers. */
static uint8_t vectors_abreast(const kiln_sketch *sketch, const kiln_kernel *kernel)
{
    enum { LONG_CHAIN = 40, MOST_CYCLES = 480 };
    bool queued = kernel->layout == KILN_LAYOUT_ALONG && kernel->accumulators > 1;
    if (sketch->jammed || crosses_edges(kernel) || (kernel->passes && kernel->layout == KILN_LAYOUT_ACROSS) ||
        (!queued && latency_of(kernel) < LONG_CHAIN))
        return 1;
    int abreast = sketch->walk->device->info.vector_bytes >= 64 ? 4 : 2;
    abreast = kernel->accumulators > abreast ? kernel->accumulators : abreast;
    while (abreast > 1 && kiln_innermost_cycles(sketch) * abreast > MOST_CYCLES)
        abreast /= 2;
    return (uint8_t)abreast;
}

static void cpu_groups(const kiln_sketch *sketch, kiln_job *job)
{
    const kiln_kernel *kernel = job->kernel;
    int64_t columns = sketch->draft.extent[kernel->outer - 1];
    int64_t rows = kernel->outer > 1 ? sketch->draft.extent[kernel->outer - 2] : 1;
    int64_t lines = kiln_draft_points(&sketch->draft, ~sketch->draft.inner) / columns;
    double threads = job->cycles / CPU_CYCLES_PER_THREAD, units = sketch->walk->device->info.units;
    int64_t groups = (int64_t)(threads < 1 ? 1 : threads < units ? threads : units);
    int64_t tasks = groups > 1 ? groups * CPU_TASKS_PER_THREAD : 1;
    int64_t unit = kernel->layout == KILN_LAYOUT_ALONG ? 1 : kernel->lanes;
    int64_t width = kiln_divide_up(kiln_divide_up(columns, kiln_divide_up(tasks, lines)), unit) * unit;
    int64_t height = lines / tasks < 1 ? 1 : lines / tasks < rows ? lines / tasks : rows;
    if (kernel->layout == KILN_LAYOUT_COLUMNS) {
        /* Wide tiles read long runs, so they are cut no finer than the threads need. */
        width = kiln_divide_up(columns, kiln_divide_up(groups, lines));
        width =
            kiln_divide_up(kiln_divide_up(width, kiln_divide_up(width, KILN_MAX_TILE_COLUMNS)), unit) * unit;
    } else if (transposes(sketch) && rows >= unit && stage_loads(job->kernel)) {
        height = KILN_STAGE_HEIGHT * unit;
        width = KILN_STAGE_WIDTH * unit;
    } else if (transposes(sketch)) {
        height = rows < CPU_TILE_ROWS ? rows : CPU_TILE_ROWS;
        width = (int64_t)CPU_TILE_COLUMNS * (CPU_TILE_ROWS / height);
    }
    tasks = lines / rows * kiln_divide_up(rows, height) * kiln_divide_up(columns, width);
    job->groups = (uint64_t)(groups < tasks ? groups : tasks);
    job->kernel->abreast = vectors_abreast(sketch, kernel);
    job->words[kiln_kernel_word(kernel, KILN_WORD_TILE_ROWS)] = (uint64_t)height;
    job->words[kiln_kernel_word(kernel, KILN_WORD_TILE_COLUMNS)] = (uint64_t)width;
    job->words[kiln_kernel_word(kernel, KILN_WORD_STREAM)] = should_stream(sketch);
}

static void gpu_groups(const kiln_sketch *sketch, kiln_job *job)
{
    kiln_kernel *kernel = job->kernel;
    int64_t columns = sketch->draft.extent[kernel->outer - 1];
    int64_t lines = kiln_draft_points(&sketch->draft, ~sketch->draft.inner) / columns;
    int64_t vectors = kernel->layout == KILN_LAYOUT_ALONG ? columns : kiln_divide_up(columns, kernel->lanes);
    int64_t height = kernel->group_size / KILN_GPU_TILE_VECTORS;
    int64_t rows = kernel->outer > 1 ? sketch->draft.extent[kernel->outer - 2] : 1;
    kernel->tiled = transposes(sketch) && height > 0 && rows >= height;
    kernel->striped &= !kernel->tiled;
    if (kernel->tiled)
        job->groups = (uint64_t)(lines / rows * kiln_divide_up(rows, height) *
                                 kiln_divide_up(vectors, KILN_GPU_TILE_VECTORS));
    else
        job->groups = (uint64_t)kiln_divide_up(lines * vectors, kernel->group_size / kernel->team);
    kernel->wide |= job->groups * kernel->group_size > INT32_MAX / 2;
}

void kiln_choose_groups(const kiln_sketch *sketch, kiln_job *job)
{
    job->cycles = kernel_cycles(sketch, kiln_kernel_lane_axis(job->kernel), job->kernel->lanes);
    if (kiln_sketch_on_gpu(sketch))
        gpu_groups(sketch, job);
    else
        cpu_groups(sketch, job);
}
