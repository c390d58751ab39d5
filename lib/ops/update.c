/* Changing the elements that an index selects. */
#include <kiln/indexing.h>

#include "base/error.h"
#include "ops/combining.h"
#include "ops/formula.h"

#include <inttypes.h>

/* How a selection lies in its array's elements, once those are taken as rows. */
typedef struct layout {
    int64_t offset, stride[KILN_MAX_RANK]; /* by the selection's axes, in elements */
    int64_t inner;                         /* elements in a row */
    int leading;                           /* how many of the lookup's rest axes lie outside a row */
} layout;

static int64_t picker_stride(const layout *layout, const kiln_picker *picker)
{
    return picker->axes ? layout->stride[picker->axis + picker->axes - 1] : 0;
}

/* Whether every step outside a row is a whole number of rows. */
static bool rows_line_up(const layout *layout, const kiln_lookup *lookup, int64_t count)
{
    bool whole_rows = layout->offset % layout->inner == 0 && count % layout->inner == 0;
    for (int i = 0; i < lookup->picker_count; i++)
        whole_rows &= picker_stride(layout, &lookup->pickers[i]) % layout->inner == 0;
    for (int i = 0; i < layout->leading; i++)
        whole_rows &= layout->stride[lookup->rest[i]] % layout->inner == 0;
    return whole_rows;
}

/* Makes rows of as many of the last axes as lie together in memory. */
static layout lay_out(const kiln_lookup *lookup, const kiln_node *target)
{
    const kiln_selection *selection = &lookup->selection;
    int64_t stride[KILN_MAX_RANK] = {0};
    kiln_shape_strides(&target->shape, stride);
    layout best = {.inner = 1, .leading = lookup->rest_count};
    for (int axis = 0; axis < target->shape.rank; axis++)
        best.offset += selection->view.start[axis] * stride[axis];
    for (int axis = 0; axis < selection->shape.rank; axis++)
        best.stride[axis] = selection->view.step[axis] * stride[selection->view.source[axis]];
    for (layout wider = best; wider.leading > lookup->place;) {
        int axis = lookup->rest[--wider.leading];
        if (selection->shape.size[axis] > 1 && wider.stride[axis] != wider.inner)
            break;
        wider.inner *= selection->shape.size[axis];
        if (rows_line_up(&wider, lookup, target->count))
            best = wider;
    }
    return best;
}

/* The row of the target that each row of the selection is, along one axis. */
static kiln_node *row_numbers(const char *operation, const kiln_lookup *lookup, const layout *layout,
                              const kiln_node *target)
{
    const kiln_picker *first = lookup->pickers;
    int64_t rows = target->count / layout->inner;
    kiln_dtype dtype = rows <= INT32_MAX / 2 ? KILN_I32 : KILN_I64;
    if (lookup->picker_count == 1 && first->length == rows)
        return kiln_flattened(kiln_convert(kiln_node_retain(first->positions),
                                           first->positions->dtype == KILN_I64 ? KILN_I64 : dtype));
    kiln_shape shape = kiln_shape_from(layout->leading + lookup->picked.rank, lookup->shape.size);
    kiln_formula f;
    kiln_formula_open(&f, operation, target->device, dtype);
    kiln_node *row = whole(&f, dtype, layout->offset / layout->inner);
    for (int i = 0; i < layout->leading; i++) {
        kiln_node *position =
            kiln_positions(target->device, &shape, i < lookup->place ? i : i + lookup->picked.rank);
        position = kiln_formula_hold(&f, kiln_convert(position, dtype));
        row = plus(&f, row,
                   times(&f, position, whole(&f, dtype, layout->stride[lookup->rest[i]] / layout->inner)));
    }
    for (const kiln_picker *picker = first; picker < first + lookup->picker_count; picker++) {
        kiln_node *position = kiln_convert(kiln_node_retain(picker->positions), dtype);
        position = kiln_formula_hold(&f, kiln_padded_rank(position, 0, layout->leading - lookup->place));
        position = binary(&f, KILN_OP_WRAP, position, whole(&f, dtype, picker->length));
        row = plus(&f, row,
                   times(&f, position, whole(&f, dtype, picker_stride(layout, picker) / layout->inner)));
    }
    return kiln_flattened(kiln_node_broadcast(kiln_formula_close(&f, row), &shape));
}

static kiln_status check_positions(const char *operation, const kiln_lookup *lookup)
{
    for (int i = 0; i < lookup->picker_count && kiln_shape_count(&lookup->picked) > 0; i++) {
        const kiln_picker *picker = &lookup->pickers[i];
        int64_t least = 0, greatest = 0;
        if (picker->from_mask)
            continue;
        if (kiln_position_range(operation, picker->positions, &least, &greatest) != KILN_OK)
            return kiln_failure_code();
        if (least < -picker->length || greatest >= picker->length)
            return kiln_fail(KILN_ERROR_INDEX,
                             "%s: index %" PRId64 " is out of range for axis %d of size %" PRId64, operation,
                             greatest >= picker->length ? greatest : least,
                             lookup->selection.view.source[picker->axis], picker->length);
    }
    return KILN_OK;
}

kiln_node *kiln_combine_rows(kiln_node *target, kiln_node *values, kiln_node *rows, int64_t inner,
                             kiln_combiner combiner)
{
    static kiln_writer *const writers[] = {kiln_add_rows, kiln_multiply_rows, kiln_minimize_rows,
                                           kiln_maximize_rows};
    kiln_dtype dtype = target ? target->dtype : KILN_I32, wide = kiln_dtype_widened(dtype);
    if (dtype == KILN_BOOL && combiner == KILN_SUM)
        combiner = KILN_MAX;
    if (!rows) {
        kiln_node_release(values);
        values = NULL;
    }
    return kiln_convert(kiln_eval_write(kiln_convert(target, wide), kiln_convert(values, wide), rows,
                                        &(kiln_view){.step = {inner}}, writers[combiner]),
                        dtype);
}

/* The value, which it consumes, is one element or has the selection's shape. `combiner` is NULL to replace.
 */
static kiln_node *change_rows(const char *operation, const kiln_lookup *lookup, kiln_node *target,
                              kiln_node *value, const kiln_combiner *combiner)
{
    layout layout = lay_out(lookup, target);
    kiln_node *rows = row_numbers(operation, lookup, &layout, target);
    if (!rows) {
        kiln_node_release(value);
        return NULL;
    }
    if (value->shape.rank > 0)
        value = kiln_node_reshape(value, &(kiln_shape){2, {rows->count, layout.inner}});
    if (combiner)
        return kiln_combine_rows(kiln_node_retain(target), value, rows, layout.inner, *combiner);
    bool distinct =
        lookup->picker_count == 1 && (lookup->pickers->from_mask || lookup->pickers->positions->count == 1);
    return kiln_eval_write(kiln_node_retain(target), value, rows, &(kiln_view){.step = {layout.inner}},
                           distinct ? kiln_write_distinct_rows : kiln_write_rows);
}

/* NumPy lets a value have more axes than its selection, if they lead and have size 1. */
static kiln_node *without_leading_ones(kiln_node *value)
{
    int ones = value->first_axis;
    if (ones == 0)
        return value;
    kiln_shape shape = kiln_shape_from(value->shape.rank - ones, value->shape.size + ones);
    return kiln_node_reshape(value, &shape);
}

/* Whether the value's region is a box that covers most of a large array, as the interior of a grid does. */
KILN_INLINE bool is_most_of(const kiln_node *target, const kiln_view *region, const kiln_node *value)
{
    enum { LARGE = 1 << 16 }; /* the planner cuts this into boxes, which makes choosing free */
    bool box = KILN_UNLIKELY(value->count >= target->count - target->count / 4) && target->count >= LARGE &&
               value->shape.rank == target->shape.rank;
    for (int a = 0; box && a < value->shape.rank; a++)
        box = region->source[a] == a && region->step[a] == 1;
    return box;
}

/* A choice between the value and the target: one pass, where a write that reads its target takes two. */
static kiln_node *choose_box(const char *operation, kiln_node *target, const kiln_view *region,
                             kiln_node *value)
{
    kiln_shape box = value->shape;
    kiln_view spread = kiln_view_identity();
    for (int a = 0; a < target->shape.rank; a++) {
        spread.start[a] = -region->start[a];
        spread.edge[a] = KILN_EDGE_CLAMP;
    }
    kiln_node *result = kiln_node_view(value, &target->shape, &spread);
    for (int a = 0; a < target->shape.rank; a++)
        if (box.size[a] < target->shape.size[a])
            result = kiln_choose(
                operation, kiln_node_inside(target->device, &target->shape, a, region->start[a], box.size[a]),
                result, kiln_node_retain(target));
    return result;
}

/* The value, which it consumes, has the shape of the region. */
KILN_INLINE kiln_node *change_region(const char *operation, kiln_node *target, const kiln_view *region,
                                     kiln_node *value)
{
    if (KILN_UNLIKELY(value->count == 0)) {
        kiln_node_release(value);
        return kiln_node_retain(target);
    }
    if (is_most_of(target, region, value) && value->device == target->device)
        return choose_box(operation, target, region, value);
    return kiln_eval_write(kiln_node_retain(target), value, NULL, region, kiln_write_region);
}

static kiln_node *change_selection(const char *operation, const kiln_lookup *lookup, kiln_node *target,
                                   kiln_node *value, const kiln_combiner *combiner)
{
    bool by_rows = lookup->picker_count > 0 || combiner;
    if (value->count == 1 || !kiln_shape_equal(&value->shape, &lookup->shape)) {
        value = without_leading_ones(value);
        if (value && !(by_rows && value->shape.rank == 0))
            value = kiln_stretch(operation, value, &lookup->shape);
    }
    if (value && !by_rows)
        return change_region(operation, target, &lookup->selection.view, value);
    bool valid = value && check_positions(operation, lookup) == KILN_OK;
    if (valid && kiln_shape_count(&lookup->shape) > 0)
        return change_rows(operation, lookup, target, value, combiner);
    kiln_node_release(value);
    return valid ? kiln_node_retain(target) : NULL;
}

/* Whether a value under a mask is the same wherever the mask holds, or has an element for every place. */
static bool is_choice(const kiln_node *target, const kiln_node *mask, const kiln_node *value)
{
    return value->count == 1 || value->shape.rank <= target->shape.rank - mask->shape.rank ||
           kiln_shape_equal(&value->shape, &target->shape);
}

static kiln_node *choose_by_mask(const char *operation, kiln_node *target, kiln_node *mask, kiln_node *value)
{
    if (kiln_mask_require(operation, mask, &target->shape, 0) != KILN_OK) {
        kiln_node_release(value);
        return NULL;
    }
    value = kiln_stretch(operation, without_leading_ones(value), &target->shape);
    return kiln_choose(operation,
                       kiln_padded_rank(kiln_node_retain(mask), 0, target->shape.rank - mask->shape.rank),
                       value, kiln_node_retain(target));
}

static kiln_node *changed(const char *operation, const kiln_array *array, const kiln_index *index,
                          kiln_operand operand, const kiln_combiner *combiner)
{
    kiln_node *target = kiln_handle_peek(operation, array), *result = NULL;
    kiln_node *value = target ? kiln_operand_node(operation, operand, target->dtype, target->device) : NULL;
    if (!value)
        return NULL;
    kiln_node *mask = combiner ? NULL : kiln_lone_mask(index);
    if (mask && is_choice(target, mask, value))
        return choose_by_mask(operation, target, mask, value);
    kiln_lookup lookup;
    if (kiln_lookup_open(&lookup, operation, target, index) == KILN_OK)
        result = change_selection(operation, &lookup, target, value, combiner);
    else
        kiln_node_release(value);
    kiln_lookup_close(&lookup);
    return result;
}

kiln_array *(kiln_set)(const kiln_array *array, kiln_index index, kiln_operand value)
{
    return kiln_result(changed("set", array, &index, value, NULL));
}

kiln_status(kiln_update_at)(kiln_array **variable, const kiln_index *index, kiln_operand value)
{
    if (!variable)
        return kiln_fail_null("update");
    if (!index) {
        kiln_fail(KILN_ERROR_ARGUMENT, "update: the index is NULL");
        return kiln_handle_assign(variable, NULL);
    }
    return kiln_eval_assign(variable, kiln_eval_bounded(changed("update", *variable, index, value, NULL)));
}

kiln_status(kiln_update)(kiln_array **variable, kiln_index index, kiln_operand value)
{
    return kiln_update_at(variable, &index, value);
}

static kiln_node *changed_box(const kiln_array *array, const int64_t *start, const kiln_array *given)
{
    const char *operation = "update_box";
    kiln_node *target = kiln_handle_peek(operation, array),
              *value = target ? kiln_handle_peek(operation, given) : NULL;
    kiln_selection box;
    if (value && value->shape.rank != target->shape.rank) {
        kiln_fail(KILN_ERROR_SHAPE, "%s: a value of shape %s needs as many axes as the variable's shape, %s",
                  operation, kiln_shape_text(&value->shape).text, kiln_shape_text(&target->shape).text);
        return NULL;
    }
    if (!value || kiln_box_resolve(operation, &target->shape, start, value->shape.size, &box) != KILN_OK)
        return NULL;
    value = kiln_operand_node(operation, kiln_operand_array(given), target->dtype, target->device);
    return value ? change_region(operation, target, &box.view, value) : NULL;
}

kiln_status kiln_update_box(kiln_array **variable, const int64_t *start, const kiln_array *value)
{
    if (!variable)
        return kiln_fail_null("update_box");
    return kiln_eval_assign(variable, kiln_eval_bounded(changed_box(*variable, start, value)));
}

kiln_array *(kiln_scatter)(const kiln_array *array, kiln_index index, kiln_operand values,
                           kiln_combiner combiner)
{
    const kiln_node *target = kiln_handle_peek("scatter", array);
    if (!target || kiln_combiner_require("scatter", combiner, target->dtype) != KILN_OK ||
        (combiner == KILN_PRODUCT &&
         kiln_dtype_require("scatter by product", target->dtype, KILN_CLASS_REAL) != KILN_OK))
        return NULL;
    return kiln_result(changed("scatter", array, &index, values, &combiner));
}

kiln_array *(kiln_put_along_axis)(const kiln_array *array, const kiln_array *positions, kiln_operand values,
                                  int axis)
{
    const char *operation = "put_along_axis";
    const kiln_node *target = kiln_peek_axis(operation, array, &axis);
    const kiln_node *given = target ? kiln_peek_positions(operation, positions) : NULL;
    kiln_scope *scope =
        given && kiln_same_rank_require(operation, target, given) == KILN_OK ? kiln_scope_open() : NULL;
    if (!scope)
        return NULL;
    kiln_index index = {.count = target->shape.rank};
    for (int a = 0; a < index.count; a++)
        index.item[a] = kiln_subscript_array(
            a == axis ? positions : kiln_handle_new(kiln_positions(target->device, &target->shape, a)));
    return kiln_scope_return(scope, kiln_result(changed(operation, array, &index, values, NULL)));
}
