/* Reads through reshapes that merge dimensions, and views that wrap round many times, without dividing
 * positions. That is possible where each of the group's axes moves within one period of the source, or can be
 * split into axes that do. So repeats, tiles and merged transposes fuse as plain loads. */
#include "eval/fusion.h"

bool kiln_reshape_merges(const kiln_shape *from, const kiln_shape *to)
{
    int64_t boundary = 1, reached = 1;
    int a = 0;
    for (int d = 0; d < from->rank; d++) {
        boundary *= from->size[d];
        while (reached < boundary)
            reached *= to->size[a++];
        if (reached != boundary)
            return true;
    }
    return false;
}

bool kiln_reshape_divides(const kiln_fusion *fusion, int vertex)
{
    int input = fusion->facts[vertex].in[0];
    return fusion->walk->vertices[vertex].kind == KILN_NODE_RESHAPE && !fusion->facts[input].flat &&
           kiln_reshape_merges(&kiln_fusion_node(fusion, input)->shape,
                               &kiln_fusion_node(fusion, vertex)->shape);
}

/* A row-major position, over the group's axes as they would be after some splits. */
typedef struct attempt {
    kiln_place flat;
    kiln_draft space; /* only its axes */
    /* For each new axis, the one whose faster half it was, and its length then. */
    int origin[KILN_MAX_AXES];
    int64_t length[KILN_MAX_AXES];
    bool may_split;
} attempt;

static void split_place(int64_t *step, int axis, int fast, int64_t length)
{
    step[fast] = step[axis];
    step[axis] *= length;
}

/* Splits each axis that crosses a multiple of `size` at even steps. */
static void split_at(attempt *at, int64_t size)
{
    kiln_draft *space = &at->space;
    for (int a = space->axes - 1; a >= 0 && at->may_split && space->axes < KILN_MAX_RANK; a--) {
        int64_t step = at->flat.step[a], length = step > 0 && size % step == 0 ? size / step : 1;
        if (length == 1 || space->extent[a] <= length || space->extent[a] % length != 0)
            continue;
        at->origin[space->axes] = a;
        at->length[space->axes] = length;
        split_place(at->flat.step, a, space->axes, length);
        space->extent[a] /= length;
        space->extent[space->axes++] = length;
    }
}

/* Divides the position by `size`, if the remainder is a place that stays within it. */
static bool divide(attempt *at, int64_t size, kiln_place *rest)
{
    int64_t start = at->flat.constant + at->flat.literal;
    *rest = (kiln_place){.constant = (start % size + size) % size};
    for (int a = 0; a < at->space.axes; a++) {
        int64_t step = at->flat.step[a];
        rest->step[a] = step % size ? step : 0;
        at->flat.step[a] = step % size ? 0 : step / size;
    }
    at->flat.constant = (start - rest->constant) / size;
    at->flat.literal = 0;
    kiln_range range = kiln_draft_range(&at->space, rest->constant, rest->step, 0);
    return range.low >= 0 && range.high < size;
}

static bool try_to_spread(const kiln_fusion *fusion, int vertex, const kiln_request *request, attempt *at,
                          kiln_element *element)
{
    const kiln_shape *shape = &kiln_fusion_node(fusion, vertex)->shape;
    const kiln_shape *source = &kiln_fusion_node(fusion, fusion->facts[vertex].in[0])->shape;
    at->space = fusion->groups[request->group].draft;
    int64_t stride = 1;
    for (int d = shape->rank - 1; d >= 0; stride *= shape->size[d--]) {
        if (request->element.at[d].scale)
            return false;
        kiln_place_add(NULL, &at->flat, &request->element.at[d], stride);
    }
    for (int d = source->rank - 1; d > 0; d--) {
        split_at(at, source->size[d]);
        if (!divide(at, source->size[d], &element->at[d]))
            return false;
    }
    element->at[0] = at->flat;
    return true;
}

bool kiln_reshape_spread(const kiln_fusion *fusion, int vertex, const kiln_request *request,
                         kiln_element *element)
{
    return try_to_spread(fusion, vertex, request, &(attempt){0}, element);
}

/* Every step and every open request of the group follows the new axis. */
static void split_axis(kiln_fusion *fusion, int group, int axis, int64_t length)
{
    kiln_draft *draft = &fusion->groups[group].draft;
    int fast = draft->axes++;
    draft->extent[axis] /= length;
    draft->extent[fast] = length;
    for (int s = 0; s < draft->count; s++)
        split_place(draft->steps[s].stride, axis, fast, length);
    for (int v = 0; v < fusion->walk->count; v++)
        for (kiln_request *request = fusion->facts[v].requests; request; request = request->next)
            for (int d = 0; d < KILN_MAX_RANK && request->group == group; d++)
                split_place(request->element.at[d].step, axis, fast, length);
}

static void make_splits(kiln_fusion *fusion, int group, const attempt *at)
{
    for (int fast = fusion->groups[group].draft.axes; fast < at->space.axes; fast++)
        split_axis(fusion, group, at->origin[fast], at->length[fast]);
}

bool kiln_reshape_align(kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    attempt at = {.may_split = !fusion->groups[request->group].draft.inner};
    kiln_element element;
    bool aligned = try_to_spread(fusion, vertex, request, &at, &element);
    if (aligned)
        make_splits(fusion, request->group, &at);
    return aligned;
}

bool kiln_place_wrap(const kiln_draft *draft, const kiln_place *place, int64_t length, kiln_place *wrapped)
{
    return place->scale == 0 && divide(&(attempt){.flat = *place, .space = *draft}, length, wrapped);
}

void kiln_view_align(kiln_fusion *fusion, int vertex, const kiln_request *request)
{
    const kiln_node *node = kiln_fusion_node(fusion, vertex);
    const kiln_shape *source = &kiln_fusion_node(fusion, fusion->facts[vertex].in[0])->shape;
    const kiln_draft *draft = &fusion->groups[request->group].draft;
    for (int d = 0; d < source->rank && !draft->inner; d++) {
        if (node->view.edge[d] != KILN_EDGE_WRAP)
            continue;
        attempt at = {.flat.constant = node->view.start[d], .space = *draft, .may_split = true};
        bool affine = true;
        for (int a = 0; a < node->shape.rank; a++) {
            affine &= node->view.source[a] != d || request->element.at[a].scale == 0;
            if (affine && node->view.source[a] == d)
                kiln_place_add(NULL, &at.flat, &request->element.at[a], node->view.step[a]);
        }
        kiln_place wrapped;
        split_at(&at, source->size[d]);
        if (affine && divide(&at, source->size[d], &wrapped))
            make_splits(fusion, request->group, &at);
    }
}
