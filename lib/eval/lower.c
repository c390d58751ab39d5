/* Answers a request for an element of a vertex with steps, and with requests for elements of its inputs.
 * Views become index arithmetic here. */
#include "eval/fusion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A vertex and a request for it. */
typedef struct task {
    kiln_fusion *fusion;
    kiln_draft *draft;
    const kiln_request *request;
    const kiln_node *node;
    const int *in;
} task;

static task task_for(kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    return (task){fusion, &fusion->groups[request->group].draft, request, kiln_fusion_node(fusion, vertex),
                  fusion->facts[vertex].in};
}

static const kiln_shape *input_shape(const task *t, int i)
{
    return &kiln_fusion_node(t->fusion, t->in[i])->shape;
}

int kiln_ask(kiln_fusion *fusion, const kiln_request *asker, int vertex, const kiln_element *element,
             int part)
{
    const kiln_node *node = kiln_fusion_node(fusion, vertex);
    kiln_draft *draft = &fusion->groups[asker->group].draft;
    kiln_dtype type = kiln_dtypes[node->dtype].lane;
    if (fusion->walk->vertices[vertex].kind == KILN_NODE_SCALAR)
        return kiln_draft_add(
            draft, (kiln_draft_step){.kind = KILN_STEP_SCALAR, .type = (uint8_t)type, .slot = vertex});
    kiln_request *request = calloc(1, sizeof *request);
    if (!request) {
        fusion->failed = true;
        return kiln_draft_constant(draft, type, 0);
    }
    for (int d = 0; d < node->shape.rank; d++)
        if (node->shape.size[d] > 1)
            request->element.at[d] = element->at[d];
    kiln_request **link = &fusion->facts[vertex].requests;
    for (; *link; link = &(*link)->next)
        if ((*link)->group == asker->group && (*link)->part == part &&
            memcmp(&(*link)->element, &request->element, (size_t)node->shape.rank * sizeof(kiln_place)) == 0)
            break;
    if (*link) {
        free(request);
    } else {
        request->group = asker->group;
        request->part = part;
        request->spared = asker->spared;
        request->alias = kiln_draft_alias(draft, type);
        *link = request;
    }
    (*link)->inside |= asker->inside;
    (*link)->spared = asker->spared < (*link)->spared ? asker->spared : (*link)->spared;
    return (*link)->alias;
}

/* Asks for the element of input `i` that broadcasts to the requested one. */
static int ask_broadcast(const task *t, int i, int part)
{
    int rank = input_shape(t, i)->rank;
    kiln_element element;
    memcpy(element.at, t->request->element.at + t->node->shape.rank - rank,
           (size_t)rank * sizeof(kiln_place));
    return kiln_ask(t->fusion, t->request, t->in[i], &element, part);
}

/* A LOAD or a STORE at the requested element. Computed positions stay apart, up to the inputs that a step
 * has, so that the generator can see which of them differ between lanes. */
static kiln_draft_step access(const task *t, int slot, const kiln_shape *shape, const int64_t *stride,
                              int64_t offset)
{
    int64_t parts = kiln_dtype_is(t->node->dtype, KILN_CLASS_COMPLEX) ? 2 : 1;
    kiln_draft_step step = {.type = (uint8_t)kiln_dtypes[t->node->dtype].lane, .slot = slot};
    kiln_place sum = {.constant = offset * parts, .literal = t->request->part};
    for (int d = shape->rank - 1; d >= 0; d--) {
        kiln_place_add(t->draft, &sum, &t->request->element.at[d], stride[d] * parts);
        if (sum.scale && (step.inputs < 2 || d == 0)) {
            kiln_place computed = {.value = sum.value, .scale = sum.scale};
            step.in[step.inputs++] = kiln_draft_position(t->draft, &computed, t->fusion->index_type);
            sum.scale = 0;
        }
    }
    memcpy(step.stride, sum.step, sizeof step.stride);
    step.offset = sum.constant;
    step.literal = (uint64_t)sum.literal;
    return step;
}

static kiln_draft_step access_vertex(const task *t, int vertex, const kiln_shape *shape)
{
    const kiln_vertex *described = &t->fusion->walk->vertices[vertex];
    if (described->kind == KILN_NODE_STORED)
        return access(t, described->twin, shape, t->node->storage.stride,
                      described->node->storage.offset -
                          kiln_fusion_node(t->fusion, described->twin)->storage.offset);
    int64_t stride[KILN_MAX_RANK];
    kiln_shape_strides_in(shape, t->fusion->facts[vertex].order, stride);
    return access(t, vertex, shape, stride, 0);
}

int kiln_lower_load(kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    task t = task_for(fusion, vertex, request);
    kiln_draft_step step = access_vertex(&t, vertex, &t.node->shape);
    step.kind = KILN_STEP_LOAD;
    return kiln_draft_add(t.draft, step);
}

void kiln_lower_store(kiln_fusion *fusion, int vertex, const kiln_shape *shape, const kiln_request *request,
                      int value)
{
    task t = task_for(fusion, vertex, request);
    kiln_draft_step step = access_vertex(&t, vertex, shape);
    step.kind = KILN_STEP_STORE;
    step.inputs = 1;
    step.in[0] = value;
    kiln_draft_add(t.draft, step);
}

/* The row-major position of an element among the dimensions in `axes`. */
static kiln_place flatten(kiln_draft *draft, const kiln_shape *shape, const kiln_element *element,
                          unsigned axes)
{
    kiln_place flat = {0};
    int64_t stride = 1;
    for (int d = shape->rank - 1; d >= 0; d--)
        if (axes >> d & 1) {
            kiln_place_add(draft, &flat, &element->at[d], stride);
            stride *= shape->size[d];
        }
    return flat;
}

static int with_length(const task *t, kiln_op op, int value, int64_t length)
{
    return kiln_draft_apply(t->draft, op, value,
                            kiln_draft_argument(t->draft, t->draft->steps[value].type, length), 0);
}

static kiln_place computed(int value)
{
    return (kiln_place){.value = value, .scale = 1};
}

typedef enum lying { ASTRIDE, WITHIN, WITHOUT } lying;

/* How a place lies, over all of the group's points, to the `length` positions from `first`. */
static lying how_it_lies(const kiln_draft *draft, const kiln_place *place, int64_t first, int64_t length)
{
    kiln_range r = kiln_draft_range(draft, place->constant + place->literal - first, place->step, 0);
    if (place->scale)
        return ASTRIDE;
    return r.low >= 0 && r.high < length ? WITHIN : r.high < 0 || r.low >= length ? WITHOUT : ASTRIDE;
}

/* Brings a position back onto dimension `d` of a view's source. */
static kiln_place apply_edge(const task *t, int d, const kiln_place *place)
{
    static const kiln_op ops[] = {[KILN_EDGE_CLAMP] = KILN_OP_CLAMP,
                                  [KILN_EDGE_WRAP] = KILN_OP_WRAP,
                                  [KILN_EDGE_MIRROR] = KILN_OP_MIRROR,
                                  [KILN_EDGE_REFLECT] = KILN_OP_REFLECT};
    const kiln_view *view = &t->node->view;
    kiln_edge edge = view->edge[d];
    int64_t length = input_shape(t, 0)->size[d], low, high;
    if (how_it_lies(t->draft, place, 0, length) == WITHIN)
        return *place;
    kiln_place wrapped;
    if (edge == KILN_EDGE_WRAP && kiln_place_wrap(t->draft, place, length, &wrapped))
        return wrapped;
    kiln_view_range(view, &t->node->shape, d, &low, &high);
    int64_t overlap = edge == KILN_EDGE_REFLECT; /* its periods share their end elements */
    int position = kiln_draft_position(t->draft, place, t->fusion->index_type);
    if (edge != KILN_EDGE_CLAMP && (low < overlap - length || high >= 2 * length - overlap))
        position = with_length(t, KILN_OP_MODULO, position,
                               edge == KILN_EDGE_WRAP ? length : 2 * (length - overlap));
    else if (edge == KILN_EDGE_WRAP)
        return computed(with_length(t, KILN_OP_WRAP, position, length));
    return computed(edge == KILN_EDGE_WRAP ? position : with_length(t, ops[edge], position, length));
}

static int lower_view(const task *t)
{
    const kiln_view *view = &t->node->view;
    const kiln_shape *source = input_shape(t, 0);
    kiln_element element = {0};
    for (int a = 0; a < t->node->shape.rank; a++)
        kiln_place_add(t->draft, &element.at[view->source[a]], &t->request->element.at[a], view->step[a]);
    for (int d = 0; d < source->rank; d++) {
        element.at[d].constant += view->start[d];
        if (view->edge[d] != KILN_EDGE_NONE && source->size[d] > 1)
            element.at[d] = apply_edge(t, d, &element.at[d]);
    }
    return kiln_ask(t->fusion, t->request, t->in[0], &element, t->request->part);
}

/* Spreads a row-major position over the source's dimensions [first, end), by division if several are long. */
static void unflatten(const task *t, kiln_place flat, int first, int end, kiln_element *element)
{
    const kiln_shape *source = input_shape(t, 0);
    while (first < end - 1 && source->size[first] == 1)
        first++;
    for (int d = end - 1; d > first; d--) {
        if (source->size[d] == 1)
            continue;
        if (t->fusion->facts[t->in[0]].flat) {
            element->at[d] = flat;
            return;
        }
        int position = kiln_draft_position(t->draft, &flat, t->fusion->index_type);
        int quotient = with_length(t, KILN_OP_DIVIDE, position, source->size[d]);
        int whole = with_length(t, KILN_OP_MULTIPLY, quotient, source->size[d]);
        element->at[d] = computed(kiln_draft_apply(t->draft, KILN_OP_SUBTRACT, position, whole, 0));
        flat = computed(quotient);
    }
    element->at[first] = flat;
}

/* Takes the shortest runs of dimensions, on both sides, that hold the same elements. A flat source is one run
 * if any of its dimensions would be merged. */
static int lower_reshape(const task *t)
{
    const kiln_shape *source = input_shape(t, 0), *shape = &t->node->shape;
    bool whole = t->fusion->facts[t->in[0]].flat && kiln_reshape_merges(source, shape);
    kiln_element element = {0};
    for (int d = 0, a = 0; d < source->rank;) {
        int first = d;
        unsigned axes = 0;
        int64_t held = source->size[d++], covered = 1;
        while (covered != held || (whole && d < source->rank)) {
            if (covered < held) {
                axes |= 1U << a;
                covered *= shape->size[a++];
            } else {
                held *= source->size[d++];
            }
        }
        unflatten(t, flatten(t->draft, shape, &t->request->element, axes), first, d, &element);
    }
    return kiln_ask(t->fusion, t->request, t->in[0], &element, t->request->part);
}

static int lower_gather(const task *t)
{
    const kiln_vertex *source = &t->fusion->walk->vertices[t->in[0]];
    int axis = t->node->gather.axis, index = ask_broadcast(t, 1, 0);
    int64_t length = source->node->shape.size[axis];
    if (t->node->gather.checked)
        index = kiln_draft_add(t->draft, (kiln_draft_step){.kind = KILN_STEP_CHECK,
                                                           .type = t->draft->steps[index].type,
                                                           .inputs = 1,
                                                           .in = {index},
                                                           .offset = length,
                                                           .slot = t->fusion->walk->count,
                                                           .literal = (uint64_t)t->fusion->check_count++});
    else
        index = with_length(t, KILN_OP_CLAMP, index, length);
    kiln_element element = t->request->element;
    element.at[axis] = computed(kiln_draft_retype(t->draft, KILN_STEP_CONVERT, index, t->fusion->index_type));
    int value = kiln_ask(t->fusion, t->request, t->in[0], &element, t->request->part);
    bool index_is_read =
        source->kind == KILN_NODE_STORED && length > 1 && source->node->storage.stride[axis] != 0;
    if (index_is_read || !t->node->gather.checked)
        return value;
    /* The source may not vary along the axis; this keeps the check alive all the same. */
    return kiln_draft_apply(t->draft, KILN_OP_WHERE,
                            kiln_draft_apply(t->draft, KILN_OP_EQUAL, index, index, 0), value, value);
}

/* The clamp is the very step that a clamped view of the same range makes. */
static int lower_inside(const task *t)
{
    kiln_place place = flatten(t->draft, &t->node->shape, &t->request->element, ~0U);
    place.constant -= t->node->inside.first;
    int position = kiln_draft_position(t->draft, &place, t->fusion->index_type);
    return kiln_draft_apply(t->draft, KILN_OP_EQUAL,
                            with_length(t, KILN_OP_CLAMP, position, t->node->inside.length), position, 0);
}

/* Asks only for the piece that is needed, if that is known. Otherwise partition.c is likely to see to it. */
static int lower_choice(const task *t)
{
    const kiln_node *range = kiln_fusion_node(t->fusion, t->in[0]);
    int d = range->shape.rank - 1;
    while (d > 0 && range->shape.size[d] == 1)
        d--;
    const kiln_place *place = &t->request->element.at[t->node->shape.rank - range->shape.rank + d];
    lying lies = how_it_lies(t->draft, place, range->inside.first, range->inside.length);
    if (lies != ASTRIDE)
        return ask_broadcast(t, lies == WITHIN ? 1 : 2, 0);
    kiln_request askers[] = {*t->request, *t->request};
    if (place->scale == 0 && kiln_worth_boxes(t->fusion->walk, t->draft)) {
        float within = (float)range->inside.length / (float)range->count;
        askers[0].spared = fmaxf(t->request->spared, 1 - within);
        askers[1].spared = fminf(t->request->spared + within, 1);
    }
    int operand[3] = {ask_broadcast(t, 0, 0)};
    for (int i = 1; i < 3; i++)
        operand[i] = ask_broadcast(&(task){t->fusion, t->draft, &askers[i - 1], t->node, t->in}, i, 0);
    return kiln_draft_apply(t->draft, KILN_OP_WHERE, operand[0], operand[1], operand[2]);
}

static int lower_apply(const task *t)
{
    if (t->node->op == KILN_OP_WHERE && t->fusion->walk->vertices[t->in[0]].kind == KILN_NODE_INSIDE &&
        kiln_fusion_node(t->fusion, t->in[0])->count > 1)
        return lower_choice(t);
    int operand[3] = {0};
    for (int i = 0; i < kiln_op_arity(t->node->op); i++)
        operand[i] = ask_broadcast(t, i, 0);
    return kiln_draft_apply(t->draft, t->node->op, operand[0], operand[1], operand[2]);
}

int kiln_lower(kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    task t = task_for(fusion, vertex, request);
    kiln_dtype dtype = t.node->dtype;
    switch (fusion->walk->vertices[vertex].kind) {
    case KILN_NODE_SCALAR:
        return kiln_ask(fusion, request, vertex, &request->element, 0);
    case KILN_NODE_IOTA: {
        kiln_place flat = flatten(t.draft, &t.node->shape, &request->element, ~0U);
        int position = kiln_draft_position(t.draft, &flat, fusion->index_type);
        return kiln_draft_retype(t.draft, KILN_STEP_CONVERT, position, dtype);
    }
    case KILN_NODE_INSIDE:
        return lower_inside(&t);
    case KILN_NODE_APPLY:
        return lower_apply(&t);
    case KILN_NODE_CAST:
        return kiln_draft_cast(t.draft, ask_broadcast(&t, 0, 0), kiln_fusion_node(fusion, t.in[0])->dtype,
                               dtype);
    case KILN_NODE_BITCAST:
        return kiln_draft_retype(t.draft, KILN_STEP_BITCAST, ask_broadcast(&t, 0, 0),
                                 kiln_dtypes[dtype].lane);
    case KILN_NODE_COMPLEX:
        return ask_broadcast(&t, request->part, 0);
    case KILN_NODE_PART:
        return ask_broadcast(&t, 0, t.node->part);
    case KILN_NODE_VIEW:
        return lower_view(&t);
    case KILN_NODE_RESHAPE: {
        kiln_element element;
        if (kiln_reshape_divides(fusion, vertex) && kiln_reshape_spread(fusion, vertex, request, &element))
            return kiln_ask(fusion, request, t.in[0], &element, request->part);
        return lower_reshape(&t);
    }
    case KILN_NODE_GATHER:
        return lower_gather(&t);
    default:
        return kiln_lower_load(fusion, vertex, request);
    }
}

/* The element of a reduction's input that has the request's places on the dimensions that stay. */
static kiln_element unfolded_element(const task *t, const kiln_shape *source, unsigned axes)
{
    kiln_element element = {0};
    int a = 0;
    for (int d = 0; d < source->rank; d++) {
        if (axes >> d & 1 || source->size[d] == 1)
            continue;
        while (t->node->shape.size[a] == 1)
            a++;
        element.at[d] = t->request->element.at[a++];
    }
    return element;
}

int kiln_lower_sweep(kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    task t = task_for(fusion, vertex, request);
    unsigned axes, inner = t.draft->inner;
    int input = kiln_reduction_input(fusion, vertex, &axes);
    const kiln_shape *source = &kiln_fusion_node(fusion, input)->shape;
    kiln_element element = unfolded_element(&t, source, axes);
    for (int d = 0; d < source->rank; d++)
        if (axes >> d & 1 && source->size[d] > 1) {
            element.at[d].step[__builtin_ctz(inner)] = 1;
            inner &= inner - 1;
        }
    kiln_request asker = {.group = request->group, .inside = true};
    kiln_draft_step step = {.kind = KILN_STEP_REDUCE,
                            .op = t.node->op,
                            .type = t.node->dtype,
                            .inputs = 1,
                            .in = {kiln_ask(fusion, &asker, input, &element, 0)}};
    if (kiln_ops[step.op].signature == KILN_SIGNATURE_COMPARE) {
        kiln_place flat = flatten(t.draft, source, &element, axes);
        step.kind = KILN_STEP_SEARCH;
        /* Values as wide as their positions can share one truth with them. */
        if (kiln_dtypes[t.draft->steps[step.in[0]].type].size < kiln_dtypes[KILN_I32].size)
            step.in[0] = kiln_draft_retype(t.draft, KILN_STEP_CONVERT, step.in[0], KILN_I32);
        bool wide = kiln_dtypes[t.draft->steps[step.in[0]].type].size == kiln_dtypes[KILN_I64].size &&
                    fusion->walk->device->info.schedule == KILN_SCHEDULE_CPU;
        step.type = wide || kiln_draft_points(t.draft, t.draft->inner) >= INT32_MAX / 2 ? KILN_I64 : KILN_I32;
        step.in[step.inputs++] = kiln_draft_position(t.draft, &flat, step.type);
    }
    return kiln_draft_retype(t.draft, KILN_STEP_CONVERT, kiln_draft_add(t.draft, step), t.node->dtype);
}

int kiln_lower_unrolled(kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    task t = task_for(fusion, vertex, request);
    unsigned axes;
    int input = kiln_reduction_input(fusion, vertex, &axes);
    const kiln_node *source = kiln_fusion_node(fusion, input);
    kiln_element element = unfolded_element(&t, &source->shape, axes);
    int total = kiln_draft_constant(t.draft, t.node->dtype, kiln_op_identity(t.node->op, t.node->dtype));
    for (int64_t term = 0; term < source->count / t.node->count; term++) {
        int64_t rest = term;
        for (int d = source->shape.rank - 1; d >= 0; d--)
            if (axes >> d & 1) {
                element.at[d].literal = rest % source->shape.size[d];
                rest /= source->shape.size[d];
            }
        total =
            kiln_draft_apply(t.draft, t.node->op, total, kiln_ask(fusion, request, input, &element, 0), 0);
    }
    return total;
}
