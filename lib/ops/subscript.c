/* Python's rules for subscripts: open and negative ends, ranges cut to fit, and the ellipsis. */
#include "ops/subscript.h"

#include "base/error.h"
#include "graph/handle.h"

#include <inttypes.h>

/* The axes of the source that a subscript uses, or -1 with an error. The ellipsis counts as none. */
static int axes_used(const char *operation, const kiln_subscript *subscript)
{
    const kiln_node *node;
    switch (subscript->kind) {
    case KILN_SUBSCRIPT_RANGE:
    case KILN_SUBSCRIPT_POSITION:
        return 1;
    case KILN_SUBSCRIPT_NEW_AXIS:
    case KILN_SUBSCRIPT_ELLIPSIS:
        return 0;
    case KILN_SUBSCRIPT_ARRAY:
        node = kiln_handle_peek(operation, subscript->array);
        if (!node)
            return -1;
        return node->dtype == KILN_BOOL ? node->shape.rank : 1;
    default:
        kiln_fail(KILN_ERROR_ARGUMENT, "%s: %d is not a kind of subscript; make an index with KILN_INDEX",
                  operation, (int)subscript->kind);
        return -1;
    }
}

/* Checks the index as a whole, and finds how many axes each subscript uses, the ellipsis included. */
static kiln_status measure(const char *operation, const kiln_shape *source, const kiln_index *index,
                           int *uses)
{
    if (index->count < 0 || index->count > KILN_MAX_SUBSCRIPTS)
        return kiln_fail(KILN_ERROR_ARGUMENT, "%s: an index has 0 to %d subscripts, not %d", operation,
                         KILN_MAX_SUBSCRIPTS, index->count);
    int used = 0, ellipsis = -1, rank = source->rank;
    for (int i = 0; i < index->count; i++) {
        kiln_subscript_kind kind = index->item[i].kind;
        uses[i] = axes_used(operation, &index->item[i]);
        if (uses[i] < 0)
            return kiln_failure_code();
        if (kind == KILN_SUBSCRIPT_ELLIPSIS && ellipsis >= 0)
            return kiln_fail(KILN_ERROR_ARGUMENT, "%s: an index can have only one ellipsis", operation);
        ellipsis = kind == KILN_SUBSCRIPT_ELLIPSIS ? i : ellipsis;
        used += uses[i];
        rank += (kind == KILN_SUBSCRIPT_NEW_AXIS) - (kind == KILN_SUBSCRIPT_POSITION);
    }
    if (used > source->rank)
        return kiln_fail(KILN_ERROR_SHAPE, "%s: the index covers %d axes, but shape %s has %d", operation,
                         used, kiln_shape_text(source).text, source->rank);
    if (ellipsis >= 0)
        uses[ellipsis] = source->rank - used;
    return kiln_rank_require(operation, rank);
}

kiln_status kiln_rank_require(const char *operation, int rank)
{
    if (rank <= KILN_MAX_RANK)
        return KILN_OK;
    return kiln_fail(KILN_ERROR_SHAPE, "%s: the result would have %d dimensions; the most is %d", operation,
                     rank, KILN_MAX_RANK);
}

static kiln_status check_growth(const char *operation, int64_t amount, bool overflowed)
{
    if (amount < 0)
        return kiln_fail(KILN_ERROR_SHAPE, "%s: an amount must be 0 or more, not %" PRId64, operation,
                         amount);
    if (overflowed)
        return kiln_fail(KILN_ERROR_MEMORY,
                         "%s: an axis of the result would be longer than 64 bits can count", operation);
    return KILN_OK;
}

kiln_status kiln_size_add(const char *operation, int64_t *size, int64_t amount)
{
    return check_growth(operation, amount, __builtin_add_overflow(*size, amount, size));
}

kiln_status kiln_size_multiply(const char *operation, int64_t *size, int64_t amount)
{
    return check_growth(operation, amount, __builtin_mul_overflow(*size, amount, size));
}

static void add_axis(kiln_selection *selection, int source, int64_t size, int64_t step)
{
    int axis = selection->shape.rank++;
    selection->shape.size[axis] = size;
    selection->view.step[axis] = step;
    selection->view.source[axis] = (uint8_t)source;
}

/* An end of a range, cut to [0, length] going up and to [-1, length - 1] going down. */
static int64_t range_end(int64_t end, int64_t length, bool down, bool is_start)
{
    int64_t low = down ? -1 : 0, high = length + low;
    if (end == KILN_OPEN)
        return down == is_start ? high : low;
    end += end < 0 ? length : 0;
    if (end < low)
        return low;
    return end > high ? high : end;
}

static kiln_status add_range(const char *operation, kiln_selection *selection, int axis, int64_t length,
                             const kiln_subscript *range)
{
    int64_t step = range->step == KILN_OPEN ? 1 : range->step;
    if (step == 0)
        return kiln_fail(KILN_ERROR_ARGUMENT, "%s: the step along axis %d is 0", operation, axis);
    bool down = step < 0;
    int64_t start = range_end(range->start, length, down, true),
            stop = range_end(range->stop, length, down, false);
    int64_t span = down ? start - stop : stop - start;
    int64_t size = span <= 0 ? 0 : step == 1 ? span : (span - 1) / (down ? -step : step) + 1;
    selection->view.start[axis] = size > 0 ? start : 0;
    /* A step that is never taken may be large enough to overflow a stride. */
    add_axis(selection, axis, size, size > 1 ? step : 1);
    return KILN_OK;
}

static kiln_status add_position(const char *operation, kiln_selection *selection, int axis, int64_t length,
                                int64_t position)
{
    if (position < -length || position >= length)
        return kiln_fail(KILN_ERROR_INDEX,
                         "%s: index %" PRId64 " is out of range for axis %d of size %" PRId64, operation,
                         position, axis, length);
    selection->view.start[axis] = position < 0 ? position + length : position;
    return KILN_OK;
}

static inline void clear_selection(kiln_selection *selection)
{
    selection->shape = (kiln_shape){0};
    kiln_view_clear(&selection->view);
    selection->arrays = 0;
}

kiln_status kiln_box_resolve(const char *operation, const kiln_shape *source, const int64_t *start,
                             const int64_t *size, kiln_selection *selection)
{
    if (!start || !size)
        return kiln_fail(KILN_ERROR_ARGUMENT, "%s: the %s NULL", operation, start ? "sizes are" : "start is");
    clear_selection(selection);
    selection->shape.rank = source->rank;
    for (int axis = 0, rank = source->rank; axis < rank; axis++) {
        int64_t length = source->size[axis];
        if (KILN_UNLIKELY((uint64_t)start[axis] > (uint64_t)length ||
                          (uint64_t)size[axis] > (uint64_t)(length - start[axis])))
            return kiln_fail(KILN_ERROR_INDEX,
                             "%s: %" PRId64 " positions from %" PRId64
                             " do not lie in axis %d of size %" PRId64,
                             operation, size[axis], start[axis], axis, length);
        selection->shape.size[axis] = size[axis];
        selection->view.start[axis] = start[axis];
        selection->view.step[axis] = 1;
        selection->view.source[axis] = (uint8_t)axis;
    }
    return KILN_OK;
}

kiln_status kiln_index_resolve(const char *operation, const kiln_shape *source, const kiln_index *index,
                               kiln_selection *selection)
{
    clear_selection(selection);
    int uses[KILN_MAX_SUBSCRIPTS] = {0}, axis = 0;
    kiln_status status = measure(operation, source, index, uses);
    for (int i = 0; status == KILN_OK && i < index->count; axis += uses[i++]) {
        const kiln_subscript *subscript = &index->item[i];
        selection->axis[i] = selection->shape.rank;
        selection->arrays += subscript->kind == KILN_SUBSCRIPT_ARRAY;
        if (subscript->kind == KILN_SUBSCRIPT_RANGE)
            status = add_range(operation, selection, axis, source->size[axis], subscript);
        else if (subscript->kind == KILN_SUBSCRIPT_POSITION)
            status = add_position(operation, selection, axis, source->size[axis], subscript->start);
        else if (subscript->kind == KILN_SUBSCRIPT_NEW_AXIS)
            add_axis(selection, 0, 1, 0);
        else
            for (int whole = axis; whole < axis + uses[i]; whole++)
                add_axis(selection, whole, source->size[whole], 1);
    }
    for (; status == KILN_OK && axis < source->rank; axis++)
        add_axis(selection, axis, source->size[axis], 1);
    return status;
}
