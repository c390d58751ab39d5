/* NumPy's rules for indices that hold arrays: what each covers, how they broadcast, and where their axes go.
 */
#include "ops/lookup.h"

#include "base/error.h"
#include "ops/host.h"

#include <inttypes.h>

kiln_node *kiln_flattened(kiln_node *node)
{
    return node ? kiln_node_reshape(node, &(kiln_shape){1, {node->count}}) : NULL;
}

kiln_node *kiln_padded_rank(kiln_node *node, int before, int after)
{
    if (!node || before + after == 0)
        return node;
    kiln_shape shape = node->shape;
    kiln_view view = kiln_view_identity();
    for (int i = 0; i < before + after; i++)
        kiln_view_insert(&view, &shape, i < before ? 0 : shape.rank, 1);
    return kiln_node_view(node, &shape, &view);
}

kiln_node *kiln_true_positions(kiln_node *node)
{
    kiln_node *mask = kiln_flattened(kiln_convert(node, KILN_BOOL));
    return mask ? kiln_eval_compact(kiln_node_iota(mask->device, KILN_I64, &mask->shape), mask) : NULL;
}

kiln_node *kiln_peek_positions(const char *operation, const kiln_array *positions)
{
    kiln_node *node = kiln_handle_peek(operation, positions);
    if (!node || kiln_dtype_is(node->dtype, KILN_CLASS_INTEGER))
        return node;
    kiln_fail(KILN_ERROR_TYPE, "%s: positions must be integers, not %s; use kiln_cast", operation,
              kiln_dtype_name(node->dtype));
    return NULL;
}

kiln_status kiln_position_range(const char *operation, kiln_node *positions, int64_t *least,
                                int64_t *greatest)
{
    if (kiln_eval_nodes(1, &positions) != KILN_OK)
        return kiln_failure_code();
    bool natural = kiln_dtype_is(positions->dtype, KILN_CLASS_UNSIGNED);
    unsigned axes = (1u << positions->shape.rank) - 1;
    kiln_node *ends[2];
    for (int i = 0; i < 2; i++)
        ends[i] = kiln_convert(
            kiln_node_reduce(i ? KILN_OP_MAXIMUM : KILN_OP_MINIMUM, kiln_node_retain(positions), axes, false),
            natural ? KILN_U64 : KILN_I64);
    bool read = ends[0] && ends[1] && kiln_eval_nodes(2, ends) == KILN_OK &&
                kiln_host_read(ends[0], least) == KILN_OK && kiln_host_read(ends[1], greatest) == KILN_OK;
    kiln_node_release(ends[0]);
    kiln_node_release(ends[1]);
    if (!read)
        return kiln_failure_code();
    if (natural && *greatest < 0)
        return kiln_fail(KILN_ERROR_INDEX, "%s: index %" PRIu64 " is out of range for any axis", operation,
                         (uint64_t)*greatest);
    return KILN_OK;
}

kiln_status kiln_mask_require(const char *operation, const kiln_node *mask, const kiln_shape *shape, int axis)
{
    int rank = shape->rank - axis < mask->shape.rank ? shape->rank - axis : mask->shape.rank;
    kiln_shape covered = kiln_shape_from(rank, shape->size + axis);
    if (kiln_shape_equal(&covered, &mask->shape))
        return KILN_OK;
    return kiln_fail(KILN_ERROR_SHAPE, "%s: a mask of shape %s does not match the axes that it covers, %s",
                     operation, kiln_shape_text(&mask->shape).text, kiln_shape_text(&covered).text);
}

kiln_node *kiln_lone_mask(const kiln_index *index)
{
    bool lone = index->count == 1 && index->item[0].kind == KILN_SUBSCRIPT_ARRAY && index->item[0].array;
    kiln_node *node = lone ? kiln_handle_peek("index", index->item[0].array) : NULL;
    return node && node->dtype == KILN_BOOL ? node : NULL;
}

kiln_status kiln_same_rank_require(const char *operation, const kiln_node *array, const kiln_node *positions)
{
    if (array->shape.rank == positions->shape.rank)
        return KILN_OK;
    return kiln_fail(KILN_ERROR_SHAPE, "%s: positions of shape %s need as many axes as the array's shape, %s",
                     operation, kiln_shape_text(&positions->shape).text, kiln_shape_text(&array->shape).text);
}

static kiln_status add_picker(kiln_lookup *lookup, const char *operation, const kiln_node *source,
                              const kiln_array *array, int axis)
{
    const kiln_shape *shape = &lookup->selection.shape;
    kiln_node *node = kiln_handle_peek(operation, array);
    bool mask = node->dtype == KILN_BOOL;
    if (node->device != source->device)
        return kiln_fail(KILN_ERROR_ARGUMENT,
                         "%s: the array and its index are on different devices; move one", operation);
    if (mask ? kiln_mask_require(operation, node, shape, axis) != KILN_OK
             : !kiln_peek_positions(operation, array))
        return kiln_failure_code();
    kiln_picker picker = {kiln_node_retain(node), axis, 1, 0, mask};
    picker.length = mask ? node->count : shape->size[axis];
    if (mask) {
        picker.axes = node->shape.rank;
        picker.positions = kiln_true_positions(picker.positions);
    }
    if (!picker.positions)
        return kiln_failure_code();
    lookup->pickers[lookup->picker_count++] = picker;
    return kiln_shape_broadcast(operation, &lookup->picked, &picker.positions->shape);
}

/* Single positions count as arrays here. If those all stand together, their axes go there; otherwise first.
 */
static int choose_place(const kiln_index *index, const kiln_selection *selection)
{
    int first = -1, last = -1, count = 0;
    for (int i = 0; i < index->count; i++) {
        if (index->item[i].kind != KILN_SUBSCRIPT_ARRAY && index->item[i].kind != KILN_SUBSCRIPT_POSITION)
            continue;
        first = first < 0 ? i : first;
        last = i;
        count++;
    }
    return count > 0 && last - first + 1 == count ? selection->axis[first] : 0;
}

static kiln_status arrange_result(kiln_lookup *lookup, const char *operation, kiln_dtype dtype)
{
    unsigned covered = 0;
    for (int i = 0; i < lookup->picker_count; i++)
        covered |= ((1u << lookup->pickers[i].axes) - 1) << lookup->pickers[i].axis;
    for (int axis = 0; axis < lookup->selection.shape.rank; axis++)
        if (!(covered >> axis & 1))
            lookup->rest[lookup->rest_count++] = axis;
    if (kiln_rank_require(operation, lookup->rest_count + lookup->picked.rank) != KILN_OK)
        return kiln_failure_code();
    kiln_shape *shape = &lookup->shape;
    for (int i = 0; i <= lookup->rest_count; i++) {
        for (int axis = 0; i == lookup->place && axis < lookup->picked.rank; axis++)
            shape->size[shape->rank++] = lookup->picked.size[axis];
        if (i < lookup->rest_count)
            shape->size[shape->rank++] = lookup->selection.shape.size[lookup->rest[i]];
    }
    return kiln_shape_check(operation, shape, dtype);
}

kiln_status kiln_lookup_open(kiln_lookup *lookup, const char *operation, const kiln_node *source,
                             const kiln_index *index)
{
    lookup->picker_count = lookup->rest_count = 0;
    lookup->picked = lookup->shape = (kiln_shape){0};
    kiln_status status = kiln_index_resolve(operation, &source->shape, index, &lookup->selection);
    if (status == KILN_OK && lookup->selection.arrays == 0) {
        lookup->place = 0;
        lookup->shape = lookup->selection.shape;
        lookup->rest_count = lookup->shape.rank;
        for (int axis = 0; axis < KILN_MAX_RANK; axis++)
            lookup->rest[axis] = axis;
        return KILN_OK;
    }
    for (int i = 0; status == KILN_OK && i < index->count; i++)
        if (index->item[i].kind == KILN_SUBSCRIPT_ARRAY)
            status = add_picker(lookup, operation, source, index->item[i].array, lookup->selection.axis[i]);
    if (status != KILN_OK)
        return status;
    lookup->place = choose_place(index, &lookup->selection);
    return arrange_result(lookup, operation, source->dtype);
}

void kiln_lookup_close(kiln_lookup *lookup)
{
    for (int i = 0; i < lookup->picker_count; i++)
        kiln_node_release(lookup->pickers[i].positions);
}
