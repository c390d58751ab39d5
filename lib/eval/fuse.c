/* Decides, for each vertex from the outputs back, whether to compute it where it is read or to store it, and
 * in which kernel. A group only ever feeds groups made before it, so they run in reverse order with no cycle.
 */
#include "eval/fusion.h"

#include "base/error.h"
#include "base/settings.h"
#include "eval/eval.h"
#include "kernel/counting.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Writing an element and reading it back, in the cost units of operations.def. */
    CPU_STORE_COST = 24,
    GPU_STORE_COST = 64,
    RELOAD_COST = 6, /* reading it once more: recomputing anything cheaper loses nothing */
    /* An array this small may be stored even if it is larger than every input. */
    SMALL_ARRAY = 1 << 16,
    /* A reduction is written out term by term if it is this short; or up to the longer limit if it is read
     * inside another's sweep, where the alternative is storing it. Small arrays are not worth a kernel for
     * each length. */
    ALWAYS_UNROLLED = 4,
    MOST_UNROLLED = 32,
    FEWEST_UNROLLED_RESULTS = 64,
    FEWEST_CUT_RESULTS = 1 << 14, /* fewer do better to share a kernel with their siblings */
    STEPS_PER_PIECE = 64,         /* that there must be room for, to write out the pieces of a join */
    SIBLING_WINDOW = 8            /* how many of the latest groups a vertex tries to join */
};

/* Computing a small part twice loses little. Storing for it would go on down a chain, value after value. */
static const double FEWEST_STORED_REPEATS = 1.25;

static bool on_gpu(const kiln_fusion *fusion)
{
    return fusion->walk->device->info.schedule == KILN_SCHEDULE_GPU;
}

static bool has_room(const kiln_fusion *fusion, const kiln_group *group, int vertex)
{
    bool counts = kiln_vertex_computes(&fusion->walk->vertices[vertex]);
    return group->draft.count < fusion->most_steps &&
           (!counts || group->operations < fusion->most_operations);
}

/* The axes that the element's long dimensions each follow one for one; false if it is anything more involved.
 */
static bool plain_axes(const kiln_shape *shape, const kiln_request *request, const kiln_draft *draft,
                       unsigned *axes)
{
    *axes = 0;
    for (int d = 0; d < shape->rank; d++) {
        const kiln_place *place = &request->element.at[d];
        int used = 0;
        for (int a = 0; a < draft->axes; a++) {
            if (place->step[a] == 0)
                continue;
            if (place->step[a] != 1 || draft->extent[a] != shape->size[d] || *axes >> a & 1)
                return false;
            *axes |= 1U << a;
            used++;
        }
        if (used != (shape->size[d] > 1) || place->constant || place->literal || place->scale)
            return false;
    }
    return true;
}

/* How many times the group would compute an element for this request. */
static double evaluations(const kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    const kiln_draft *draft = &fusion->groups[request->group].draft;
    unsigned axes = 0;
    for (int d = 0; d < kiln_fusion_node(fusion, vertex)->shape.rank; d++)
        for (int a = 0; a < draft->axes; a++)
            if (request->element.at[d].step[a] || request->element.at[d].scale)
                axes |= 1U << a;
    if (axes == 0)
        return 1;
    return (double)kiln_draft_points(draft, axes & draft->inner ? ~0U : ~draft->inner) *
           (1 - request->spared);
}

/* What a reduction folds: the extents, and which of its input's long dimensions they are. */
typedef struct fold {
    int64_t extent[KILN_MAX_RANK];
    int axes, long_dimensions;
    unsigned pattern;
    bool trailing; /* they are the fastest in memory */
} fold;

static fold fold_of(const kiln_fusion *fusion, int vertex)
{
    unsigned axes;
    int input = kiln_reduction_input(fusion, vertex, &axes);
    const kiln_shape *shape = &kiln_fusion_node(fusion, input)->shape;
    int64_t stride[KILN_MAX_RANK], slowest_folded = 0, fastest_kept = INT64_MAX;
    kiln_shape_strides_in(shape, fusion->facts[input].order, stride);
    fold result = {0};
    for (int d = 0; d < shape->rank; d++) {
        if (shape->size[d] == 1)
            continue;
        if (axes >> d & 1) {
            result.extent[result.axes++] = shape->size[d];
            result.pattern |= 1U << result.long_dimensions;
            slowest_folded = kiln_larger(slowest_folded, stride[d]);
        } else {
            fastest_kept = kiln_lesser(fastest_kept, stride[d]);
        }
        result.long_dimensions++;
    }
    result.trailing = slowest_folded < fastest_kept;
    return result;
}

static bool extents_match(const kiln_draft *draft, unsigned axes, const fold *folded)
{
    int matched = 0;
    for (int a = 0; a < draft->axes; a++)
        if (axes >> a & 1 && (matched == folded->axes || draft->extent[a] != folded->extent[matched++]))
            return false;
    return matched == folded->axes;
}

/* Whether one kernel may sweep its inner space several times. It cannot then be split, so the rows must stay
 * in cache and be many enough to fill the machine, unless the whole job is small. */
static bool rows_fit(const kiln_fusion *fusion, const kiln_draft *draft, unsigned inner, const fold *folded)
{
    enum { LONGEST_COLUMN = 512 };
    const int64_t small = on_gpu(fusion) ? 8192 : 65536, longest = on_gpu(fusion) ? 32768 : 65536;
    const int64_t fewest = on_gpu(fusion) ? 64 : 16;
    int64_t length = kiln_draft_points(draft, inner), rows = kiln_draft_points(draft, ~inner);
    if (length * rows <= small)
        return folded->trailing || length <= LONGEST_COLUMN;
    return folded->trailing && length <= longest && rows >= fewest;
}

/* If a reduction's results are broadcast back over the very axes that it folds, those become the group's
 * inner axes, and the reduction a pass of the same kernel. */
static void adopt_rows(kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    kiln_group *group = &fusion->groups[request->group];
    int reduction = fusion->facts[vertex].reduction;
    unsigned followed;
    if (reduction < 0 || group->draft.inner || !has_room(fusion, group, reduction) ||
        !plain_axes(&kiln_fusion_node(fusion, vertex)->shape, request, &group->draft, &followed))
        return;
    fold folded = fold_of(fusion, reduction);
    unsigned rest = kiln_draft_outer(&group->draft) & ~followed;
    if (rest == folded.pattern && extents_match(&group->draft, rest, &folded) &&
        rows_fit(fusion, &group->draft, rest, &folded)) {
        group->draft.inner = rest;
        group->pattern = rest;
    }
}

static bool can_sweep(const kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    const kiln_group *group = &fusion->groups[request->group];
    const kiln_draft *draft = &group->draft;
    unsigned followed;
    if (group->sealed || !plain_axes(&kiln_fusion_node(fusion, vertex)->shape, request, draft, &followed) ||
        followed != kiln_draft_outer(draft))
        return false;
    fold folded = fold_of(fusion, vertex);
    return !draft->inner ||
           (folded.pattern == group->pattern && extents_match(draft, draft->inner, &folded) &&
            (!request->inside || rows_fit(fusion, draft, draft->inner, &folded)));
}

static int sweep(kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    kiln_group *group = &fusion->groups[request->group];
    if (!group->draft.inner) {
        fold folded = fold_of(fusion, vertex);
        group->pattern = folded.pattern;
        for (int i = 0; i < folded.axes; i++) {
            group->draft.inner |= 1U << group->draft.axes;
            group->draft.extent[group->draft.axes++] = folded.extent[i];
        }
    }
    return kiln_lower_sweep(fusion, vertex, request);
}

static bool can_unroll(const kiln_fusion *fusion, int vertex, const kiln_request *request, int most_terms)
{
    const kiln_node *node = kiln_fusion_node(fusion, vertex);
    int input = fusion->facts[vertex].in[0];
    int64_t terms = kiln_fusion_node(fusion, input)->count / node->count;
    /* Each vertex of a term takes a step and an alias. Shared ones inflate `size`, hence the cap: past it,
     * what does not fit is stored on its own account. */
    int64_t steps = 2 * terms * (fusion->facts[input].size < 24 ? fusion->facts[input].size : 24);
    return kiln_ops[node->op].signature != KILN_SIGNATURE_COMPARE && terms <= most_terms &&
           node->count >= FEWEST_UNROLLED_RESULTS && terms < fusion->most_operations &&
           fusion->groups[request->group].draft.count + steps < fusion->most_steps;
}

/* Answers a request by computing the vertex in the group that asks. */
static int compute(kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    const kiln_vertex *described = &fusion->walk->vertices[vertex];
    fusion->groups[request->group].operations += kiln_vertex_computes(described);
    if (described->kind != KILN_NODE_REDUCE)
        return kiln_lower(fusion, vertex, request);
    bool swept = can_sweep(fusion, vertex, request);
    bool in_rows = swept && fusion->groups[request->group].draft.inner;
    if (!swept || (!in_rows && can_unroll(fusion, vertex, request, ALWAYS_UNROLLED)))
        return kiln_lower_unrolled(fusion, vertex, request);
    return sweep(fusion, vertex, request);
}

static bool is_complex(const kiln_fusion *fusion, int vertex)
{
    return kiln_dtype_is(kiln_fusion_node(fusion, vertex)->dtype, KILN_CLASS_COMPLEX);
}

/* Whether some request of a reshape is left with a division for each element. */
static bool must_divide(kiln_fusion *fusion, int vertex)
{
    bool aligned = true;
    for (const kiln_request *request = fusion->facts[vertex].requests; request && aligned;
         request = request->next)
        aligned = kiln_reshape_align(fusion, vertex, request);
    return !aligned;
}

static bool is_better_stored(kiln_fusion *fusion, int vertex)
{
    const kiln_vertex *described = &fusion->walk->vertices[vertex];
    const kiln_facts *facts = &fusion->facts[vertex];
    const kiln_node *node = described->node;
    if (described->inputs == 0 || is_complex(fusion, vertex))
        return false;
    bool modest = node->count <= SMALL_ARRAY || node->count <= fusion->largest;
    double repeats = 0, cost = facts->cost;
    for (const kiln_request *request = facts->requests; request; request = request->next) {
        if (!has_room(fusion, &fusion->groups[request->group], vertex))
            return true;
        if (described->kind == KILN_NODE_REDUCE && !can_unroll(fusion, vertex, request, MOST_UNROLLED) &&
            (facts->requests->next || !can_sweep(fusion, vertex, request)))
            return true;
        repeats += evaluations(fusion, vertex, request) / (double)node->count;
    }
    if (kiln_reshape_divides(fusion, vertex) && must_divide(fusion, vertex) && modest && repeats >= 1)
        return true; /* a copy costs less */
    if (described->kind == KILN_NODE_REDUCE)
        cost *= (double)kiln_fusion_node(fusion, facts->in[0])->count / (double)node->count;
    return modest && kiln_vertex_computes(described) && repeats > FEWEST_STORED_REPEATS &&
           repeats * (cost - RELOAD_COST) > cost + (on_gpu(fusion) ? GPU_STORE_COST : CPU_STORE_COST);
}

/* Points the request's element at the group's `axes`, in order. False if the extents differ from the shape.
 */
static bool lay_over(const kiln_draft *draft, unsigned axes, const kiln_shape *shape, kiln_request *request)
{
    request->element = (kiln_element){0};
    for (int d = 0; d < shape->rank; d++) {
        if (shape->size[d] == 1)
            continue;
        if (axes == 0 || draft->extent[__builtin_ctz(axes)] != shape->size[d])
            return false;
        request->element.at[d].step[__builtin_ctz(axes)] = 1;
        axes &= axes - 1;
    }
    return axes == 0;
}

/* Makes a group whose axes are the long dimensions of `shape`, and a request that covers them. */
static bool open_group(kiln_fusion *fusion, const kiln_shape *shape, kiln_request *request)
{
    kiln_group *group = &fusion->groups[fusion->group_count];
    *request = (kiln_request){.group = fusion->group_count++};
    if (!kiln_draft_open(&group->draft, NULL))
        return false;
    for (int d = 0; d < shape->rank; d++)
        if (shape->size[d] > 1)
            group->draft.extent[group->draft.axes++] = shape->size[d];
    return lay_over(&group->draft, kiln_draft_outer(&group->draft), shape, request);
}

/* Whether group `g` meets each element of the vertex exactly once, so that it can store it too. If so, fills
 * in the request to do that by. */
static bool can_join(const kiln_fusion *fusion, int vertex, int g, kiln_request *joined)
{
    const kiln_group *group = &fusion->groups[g];
    const kiln_shape *shape = &kiln_fusion_node(fusion, vertex)->shape;
    if (group->sealed || !has_room(fusion, group, vertex) || group->operations >= fusion->most_operations)
        return false;
    int asked = 0;
    for (const kiln_request *request = fusion->facts[vertex].requests; request; request = request->next)
        if (request->group == g &&
            (asked == 0 || memcmp(&joined->element, &request->element, sizeof request->element) != 0)) {
            *joined = *request;
            asked++;
        }
    unsigned outer = kiln_draft_outer(&group->draft), followed = outer;
    if (asked == 0) {
        *joined = (kiln_request){.group = g};
        if (!lay_over(&group->draft, outer, shape, joined))
            return false;
    } else if (asked > 1 || !plain_axes(shape, joined, &group->draft, &followed)) {
        return false;
    }
    if (fusion->walk->vertices[vertex].kind == KILN_NODE_REDUCE)
        return can_sweep(fusion, vertex, joined);
    return followed == outer || followed == (outer | group->draft.inner);
}

/* Whether the vertex only post-processes a reduction that the group could not sweep. Joining would part the
 * two, and keep the reduction from the siblings that read the same data. */
static bool folds_otherwise(const kiln_fusion *fusion, int vertex, const kiln_group *group)
{
    int reduction = fusion->facts[vertex].reduction;
    if (reduction < 0 || !group->draft.inner)
        return false;
    fold folded = fold_of(fusion, reduction);
    return !extents_match(&group->draft, group->draft.inner, &folded);
}

static bool find_group(const kiln_fusion *fusion, int vertex, kiln_request *joined)
{
    int earliest = -1; /* of its readers, to run */
    for (const kiln_request *request = fusion->facts[vertex].requests; request; request = request->next)
        earliest = request->group > earliest ? request->group : earliest;
    if (earliest >= 0 && can_join(fusion, vertex, earliest, joined))
        return true;
    for (int g = fusion->group_count - 1; g > earliest && g >= fusion->group_count - SIBLING_WINDOW; g--)
        if (!folds_otherwise(fusion, vertex, &fusion->groups[g]) && can_join(fusion, vertex, g, joined))
            return true;
    return false;
}

static void answer(kiln_fusion *fusion, const kiln_request *request, int step)
{
    kiln_draft *draft = &fusion->groups[request->group].draft;
    if (!draft->failed)
        draft->steps[request->alias].in[0] = step;
}

/* A dimension that is cut into pieces of one length. */
typedef struct cut {
    int dimension;
    int64_t pieces;
} cut;

static const cut UNCUT = {0, 1};

static bool can_write_out(const kiln_fusion *fusion, int64_t pieces, int most)
{
    return pieces > 1 && pieces <= most && pieces < fusion->most_operations &&
           fusion->most_steps >= STEPS_PER_PIECE * pieces;
}

/* Where a vertex joins a few pieces: along a short dimension, or along any if they are alike. A kernel does
 * best to make all the pieces at each point: none is then computed in vain, they share their work, and a row
 * is written whole. */
static cut cut_of(const kiln_fusion *fusion, int vertex)
{
    const kiln_node *node = kiln_fusion_node(fusion, vertex);
    const kiln_facts *facts = &fusion->facts[vertex];
    bool stack = facts->piece == 1;
    int longest = kiln_short_join(fusion->walk->device, node->dtype, stack);
    for (int d = node->shape.rank - 1; d >= 0; d--) {
        int64_t length = node->shape.size[d];
        if (!(facts->joined >> d & 1))
            continue;
        if (can_write_out(fusion, length, stack || d == node->shape.rank - 1 ? longest : ALWAYS_UNROLLED) &&
            node->count / length >= FEWEST_UNROLLED_RESULTS)
            return (cut){d, length};
        if (__builtin_popcount(facts->joined) == 1 && facts->piece > 0 && length % facts->piece == 0 &&
            can_write_out(fusion, length / facts->piece, ALWAYS_UNROLLED) &&
            node->count >= FEWEST_CUT_RESULTS)
            return (cut){d, length / facts->piece};
    }
    return UNCUT;
}

/* Fills the buffer of `target` with `source`, in a group of its own. */
static void store_apart(kiln_fusion *fusion, int target, int source, const kiln_shape *shape, cut at)
{
    kiln_shape rest = *shape;
    int64_t length = rest.size[at.dimension] /= at.pieces;
    kiln_request own;
    fusion->failed |= !open_group(fusion, &rest, &own);
    kiln_place *place = &own.element.at[at.dimension];
    for (int64_t piece = 0; piece < at.pieces && !fusion->failed; piece++) {
        *(length == 1 ? &place->literal : &place->constant) = piece * length;
        for (own.part = 0; own.part <= is_complex(fusion, source); own.part++)
            kiln_lower_store(fusion, target, shape, &own,
                             source == target ? compute(fusion, source, &own)
                                              : kiln_ask(fusion, &own, source, &own.element, own.part));
    }
}

/* Gives the vertex a buffer and a group that fills it. A reshape is computed under its source's shape, which
 * has the same bytes. */
static void store(kiln_fusion *fusion, int vertex)
{
    int source = kiln_beneath_reshapes(fusion, vertex), value[2] = {0};
    cut joined = cut_of(fusion, source);
    const kiln_shape *shape = &kiln_fusion_node(fusion, source)->shape;
    kiln_request own;
    fusion->facts[vertex].stored = true;
    bool shares = source == vertex && joined.pieces == 1 && find_group(fusion, vertex, &own);
    if (!shares)
        store_apart(fusion, vertex, source, shape, joined);
    for (own.part = 0; shares && own.part <= is_complex(fusion, vertex); own.part++) {
        value[own.part] = compute(fusion, vertex, &own);
        kiln_lower_store(fusion, vertex, shape, &own, value[own.part]);
    }
    for (const kiln_request *request = fusion->facts[vertex].requests; request && !fusion->failed;
         request = request->next)
        answer(fusion, request,
               shares && request->group == own.group ? value[request->part]
                                                     : kiln_lower_load(fusion, vertex, request));
}

static void write_into_target(kiln_fusion *fusion, int vertex)
{
    const int *in = fusion->facts[vertex].in;
    const kiln_shape *shape = &kiln_fusion_node(fusion, vertex)->shape;
    bool alike = kiln_shape_equal(shape, &kiln_fusion_node(fusion, in[1])->shape);
    store_apart(fusion, in[0], in[1], shape, alike ? cut_of(fusion, in[1]) : UNCUT);
}

/* The two halves of a compaction, which sweep a one-dimensional input in blocks. */
static void store_by_blocks(kiln_fusion *fusion, int vertex)
{
    const kiln_node *node = kiln_fusion_node(fusion, vertex);
    const int *in = fusion->facts[vertex].in;
    int64_t length = kiln_fusion_node(fusion, in[0])->count, blocks = (length + node->span - 1) / node->span;
    kiln_request block;
    fusion->facts[vertex].stored = true;
    if (!open_group(fusion, &(kiln_shape){0}, &block)) {
        fusion->failed = true;
        return;
    }
    kiln_draft *draft = &fusion->groups[block.group].draft;
    fusion->groups[block.group].sealed = true;
    draft->axes = 2;
    draft->extent[0] = blocks;
    draft->extent[1] = node->span;
    draft->inner = 2;
    draft->last_part = length - (blocks - 1) * node->span;
    block.element.at[0].step[0] = 1;
    kiln_request inside = {.group = block.group, .inside = true, .element.at[0].step = {node->span, 1}};
    int value = kiln_ask(fusion, &inside, in[0], &inside.element, 0);
    if (node->kind == KILN_NODE_BLOCK_COUNT) {
        kiln_draft_step count = {.kind = KILN_STEP_REDUCE,
                                 .op = KILN_OP_ADD,
                                 .type = KILN_I32,
                                 .inputs = 1,
                                 .in = {kiln_draft_cast(draft, value, KILN_BOOL, KILN_I32)}};
        kiln_lower_store(fusion, vertex, &node->shape, &block, kiln_draft_add(draft, count));
        return;
    }
    kiln_draft_step pack = {
        .kind = KILN_STEP_PACK, .type = draft->steps[value].type, .inputs = 3, .in = {value}, .slot = vertex};
    pack.in[1] = kiln_ask(fusion, &inside, in[1], &inside.element, 0);
    pack.in[2] = kiln_ask(fusion, &block, in[2], &block.element, 0);
    kiln_draft_add(draft, pack);
}

static void place_vertex(kiln_fusion *fusion, int vertex)
{
    const kiln_vertex *described = &fusion->walk->vertices[vertex];
    const kiln_request *first = fusion->facts[vertex].requests;
    for (const kiln_request *request = first; request; request = request->next)
        adopt_rows(fusion, vertex, request);
    if (described->kind == KILN_NODE_WRITE)
        write_into_target(fusion, vertex);
    else if (described->kind == KILN_NODE_BLOCK_COUNT || described->kind == KILN_NODE_PACK)
        store_by_blocks(fusion, vertex);
    else if (described->wanted || (first && is_better_stored(fusion, vertex)))
        store(fusion, vertex);
    else
        for (const kiln_request *request = first; request; request = request->next) {
            if (described->kind == KILN_NODE_VIEW &&
                !on_gpu(fusion)) /* whose divisions hide behind its loads */
                kiln_view_align(fusion, vertex, request);
            answer(fusion, request, compute(fusion, vertex, request));
        }
}

static void drop_requests(kiln_facts *facts)
{
    while (facts->requests) {
        kiln_request *request = facts->requests;
        facts->requests = request->next;
        free(request);
    }
}

kiln_status kiln_fuse(kiln_fusion *fusion, const kiln_walk *walk, int most_steps)
{
    *fusion = (kiln_fusion){
        .walk = walk, .most_steps = most_steps, .most_operations = kiln_get_settings()->max_fusion};
    fusion->facts = calloc((size_t)walk->count, sizeof *fusion->facts);
    fusion->groups = calloc((size_t)walk->count, sizeof *fusion->groups);
    if (!fusion->facts || !fusion->groups)
        return kiln_fail_memory();
    kiln_survey(fusion);
    for (int vertex = walk->count - 1; vertex >= 0; vertex--) {
        if (!fusion->failed)
            place_vertex(fusion, vertex);
        drop_requests(&fusion->facts[vertex]);
    }
    for (int g = 0; g < fusion->group_count; g++)
        fusion->failed |= fusion->groups[g].draft.failed;
    return fusion->failed ? kiln_fail_memory() : KILN_OK;
}

void kiln_fusion_close(kiln_fusion *fusion)
{
    for (int g = 0; g < fusion->group_count; g++)
        kiln_draft_close(&fusion->groups[g].draft);
    free(fusion->groups);
    free(fusion->facts);
}
