/* Reading by integer arrays and masks. */
#include <kiln/indexing.h>

#include "base/error.h"
#include "ops/formula.h"
#include "ops/lookup.h"

/* The type for positions of `dtype` in an axis. A vector holds twice as many of 32 bits. */
static kiln_dtype position_type(kiln_dtype dtype, int64_t length)
{
    return (dtype == KILN_I32 || kiln_dtypes[dtype].size < kiln_dtypes[KILN_I32].size) && length <= INT32_MAX
               ? KILN_I32
               : KILN_I64;
}

/* As that type. A u64 too large for that stays out of range, and does not wrap to a position from the end. */
static kiln_node *widened(const char *operation, kiln_node *positions, int64_t length)
{
    if (positions && positions->dtype == KILN_U64)
        positions = kiln_node_apply(operation, KILN_OP_MINIMUM, positions,
                                    kiln_constant_integer(positions->device, KILN_U64, INT64_MAX), NULL);
    return positions ? kiln_convert(positions, position_type(positions->dtype, length)) : NULL;
}

/* kiln_node_gather, for any integer positions and any axis, even an empty one. */
static kiln_node *gathered(const char *operation, kiln_node *node, kiln_node *positions, int axis,
                           bool checked)
{
    if (node && positions && node->shape.size[axis] == 0 && positions->count > 0) {
        kiln_fail(KILN_ERROR_INDEX, "%s: every index is out of range for an axis of size 0", operation);
        kiln_node_release(node);
        node = NULL;
    }
    positions = widened(operation, positions, node ? node->shape.size[axis] : 0);
    return kiln_node_gather(operation, node, positions, axis, checked);
}

kiln_node *kiln_taken(const char *operation, kiln_node *node, kiln_node *positions, int axis, bool checked)
{
    if (!node || !positions ||
        kiln_rank_require(operation, node->shape.rank - 1 + positions->shape.rank) != KILN_OK) {
        kiln_node_release(node);
        kiln_node_release(positions);
        return NULL;
    }
    bool single = positions->shape.rank == 0;
    kiln_shape shape = node->shape;
    kiln_view view = kiln_view_identity();
    for (int added = 1; added < positions->shape.rank; added++)
        kiln_view_insert(&view, &shape, axis + 1, 1);
    positions = kiln_padded_rank(positions, axis, node->shape.rank - axis - !single);
    node = gathered(operation, shape.rank > node->shape.rank ? kiln_node_view(node, &shape, &view) : node,
                    positions, axis, checked);
    if (!single)
        return node;
    for (shape.rank--; axis < shape.rank; axis++)
        shape.size[axis] = shape.size[axis + 1];
    return kiln_node_reshape(node, &shape);
}

kiln_array *kiln_take(const kiln_array *array, const kiln_array *positions, int axis)
{
    kiln_node *node = kiln_peek_axis("take", array, &axis);
    kiln_node *index = node ? kiln_peek_positions("take", positions) : NULL;
    return index
               ? kiln_result(kiln_taken("take", kiln_node_retain(node), kiln_node_retain(index), axis, true))
               : NULL;
}

kiln_array *kiln_take_along_axis(const kiln_array *array, const kiln_array *positions, int axis)
{
    const char *operation = "take_along_axis";
    kiln_node *node = kiln_peek_axis(operation, array, &axis);
    kiln_node *index = node ? kiln_peek_positions(operation, positions) : NULL;
    if (!index || kiln_same_rank_require(operation, node, index) != KILN_OK)
        return NULL;
    return kiln_result(gathered(operation, kiln_node_retain(node), kiln_node_retain(index), axis, true));
}

/* Each pick's row-major position among all the axes that the pickers cover. Gathering from a count checks a
 * picker against its own axis, and reads no memory. */
static kiln_node *joint_positions(const kiln_lookup *lookup, kiln_device *device)
{
    kiln_formula f;
    int64_t covered = 1;
    for (int i = 0; i < lookup->picker_count; i++)
        covered *= lookup->pickers[i].length;
    kiln_dtype type = position_type(KILN_I32, covered);
    kiln_formula_open(&f, "get", device, type);
    kiln_node *joint = NULL;
    for (int i = 0; i < lookup->picker_count; i++) {
        const kiln_picker *picker = &lookup->pickers[i];
        kiln_node *own = kiln_node_retain(picker->positions);
        if (!picker->from_mask)
            own = kiln_taken("get", kiln_node_iota(device, type, &(kiln_shape){1, {picker->length}}), own, 0,
                             true);
        own = converted(&f, kiln_formula_hold(&f, own), type);
        joint = i == 0 ? own : plus(&f, times(&f, joint, whole(&f, type, picker->length)), own);
    }
    return kiln_formula_close(&f, joint);
}

/* The selection with all the pickers' axes merged into one, at their place. */
static kiln_node *merge_picked_axes(const kiln_lookup *lookup, kiln_node *selected)
{
    int order[KILN_MAX_RANK] = {0}, placed = 0;
    kiln_shape merged = {lookup->rest_count + 1, {0}};
    merged.size[lookup->place] = 1;
    for (int i = 0; i <= lookup->rest_count; i++) {
        for (int p = 0; i == lookup->place && p < lookup->picker_count; p++) {
            merged.size[i] *= lookup->pickers[p].length;
            for (int axis = 0; axis < lookup->pickers[p].axes; axis++)
                order[placed++] = lookup->pickers[p].axis + axis;
        }
        if (i < lookup->rest_count) {
            order[placed++] = lookup->rest[i];
            merged.size[i + (i >= lookup->place)] = lookup->selection.shape.size[lookup->rest[i]];
        }
    }
    return kiln_node_reshape(kiln_permuted(selected, order), &merged);
}

static kiln_node *look_up(const kiln_lookup *lookup, kiln_node *source)
{
    if (kiln_shape_count(&lookup->picked) == 0) /* no position is used, so none is out of range */
        return kiln_node_allocate(source->device, source->dtype, &lookup->shape);
    kiln_node *selected =
        kiln_node_view(kiln_node_retain(source), &lookup->selection.shape, &lookup->selection.view);
    if (lookup->picker_count == 0)
        return selected;
    const kiln_picker *only = lookup->picker_count == 1 ? lookup->pickers : NULL;
    kiln_node *positions = only ? kiln_node_retain(only->positions) : joint_positions(lookup, source->device);
    return kiln_taken("get", merge_picked_axes(lookup, selected), positions, lookup->place,
                      only && !only->from_mask);
}

kiln_array *kiln_get(const kiln_array *array, kiln_index index)
{
    kiln_node *source = kiln_handle_peek("get", array), *result = NULL;
    if (!source)
        return NULL;
    const kiln_node *mask = kiln_lone_mask(&index);
    if (mask && kiln_shape_equal(&mask->shape, &source->shape))
        return kiln_filter(array, index.item[0].array);
    kiln_lookup lookup;
    if (kiln_lookup_open(&lookup, "get", source, &index) == KILN_OK)
        result = look_up(&lookup, source);
    kiln_lookup_close(&lookup);
    return kiln_result(result);
}

kiln_array *kiln_filter(const kiln_array *array, const kiln_array *mask)
{
    kiln_node *values = kiln_handle_peek("filter", array),
              *keep = values ? kiln_handle_peek("filter", mask) : NULL;
    if (!keep)
        return NULL;
    if (!kiln_shape_equal(&values->shape, &keep->shape) || values->device != keep->device) {
        kiln_fail(values->device == keep->device ? KILN_ERROR_SHAPE : KILN_ERROR_ARGUMENT,
                  "filter: the mask, of shape %s, must have the array's shape, %s, and be on its device",
                  kiln_shape_text(&keep->shape).text, kiln_shape_text(&values->shape).text);
        return NULL;
    }
    return kiln_result(kiln_eval_compact(kiln_flattened(kiln_node_retain(values)),
                                         kiln_flattened(kiln_convert(kiln_node_retain(keep), KILN_BOOL))));
}

kiln_array *kiln_nonzero(const kiln_array *array)
{
    return kiln_result(kiln_true_positions(kiln_handle_node("nonzero", array)));
}

kiln_array *kiln_argwhere(const kiln_array *array)
{
    kiln_node *node = kiln_handle_peek("argwhere", array);
    if (!node)
        return NULL;
    kiln_formula f;
    kiln_formula_open(&f, "argwhere", node->device, KILN_I64);
    kiln_shape row = {2, {1, node->shape.rank}};
    kiln_node *column = kiln_formula_hold(&f, kiln_node_iota(node->device, KILN_I64, &row));
    kiln_node *rest =
        kiln_formula_hold(&f, kiln_padded_rank(kiln_true_positions(kiln_node_retain(node)), 0, 1));
    kiln_node *result = plus(&f, rest, column);
    for (int axis = node->shape.rank - 1; axis >= 0; axis--) {
        kiln_node *size = whole(&f, KILN_I64, node->shape.size[axis]), *outer = over(&f, rest, size);
        result = pick(&f, equal(&f, column, whole(&f, KILN_I64, axis)),
                      minus(&f, rest, times(&f, outer, size)), result);
        rest = outer;
    }
    return kiln_result(kiln_formula_close(&f, result));
}
