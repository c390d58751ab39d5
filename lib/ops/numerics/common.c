/* Small compositions and checks that several of the numerical functions need. */
#include "ops/numerics/common.h"

#include "base/trace.h"
#include "ops/subscript.h"

#include <stdlib.h>

bool kiln_both_usable(const char *operation, const kiln_array *a, const kiln_array *b)
{
    const kiln_node *first = kiln_handle_peek(operation, a);
    const kiln_node *second = first ? kiln_handle_peek(operation, b) : NULL;
    if (second && first->device != second->device)
        kiln_fail(KILN_ERROR_ARGUMENT, "%s: the operands are on %s and on %s; move one with kiln_to_device",
                  operation, first->device->info.name, second->device->info.name);
    return second && first->device == second->device;
}

bool kiln_is_choice(const char *operation, const char *what, unsigned value, unsigned last)
{
    if (value > last)
        kiln_fail(KILN_ERROR_ARGUMENT, "%s: %d is not a %s", operation, (int)value, what);
    return value <= last;
}

kiln_status kiln_axes_spell_out(const char *operation, int rank, kiln_axes *axes)
{
    unsigned set;
    kiln_status status = kiln_axes_resolve(operation, rank, axes, &set);
    if (status != KILN_OK)
        return status;
    bool all = axes->count < 0;
    axes->count = all ? rank : axes->count;
    for (int i = 0; i < axes->count; i++)
        axes->axis[i] = all ? i : (axes->axis[i] + rank) % rank;
    return KILN_OK;
}

kiln_axes kiln_order_ending_with(int rank, const kiln_axes *last)
{
    kiln_axes order = {0};
    unsigned set = 0;
    for (int i = 0; i < last->count; i++)
        set |= 1U << last->axis[i];
    for (int axis = 0; axis < rank; axis++)
        if (!(set >> axis & 1))
            order.axis[order.count++] = axis;
    for (int i = 0; i < last->count; i++)
        order.axis[order.count++] = last->axis[i];
    return order;
}

kiln_shape kiln_shape_leading(kiln_shape shape, int count)
{
    return kiln_shape_from(shape.rank < count ? -1 : shape.rank - count, shape.size);
}

kiln_shape kiln_shape_with(kiln_shape shape, int64_t size)
{
    if (shape.rank >= 0 && shape.rank < KILN_MAX_RANK)
        shape.size[shape.rank] = size;
    shape.rank += shape.rank >= 0;
    return shape;
}

kiln_array *kiln_range_along(const kiln_array *array, int axis, int64_t start, int64_t stop)
{
    kiln_shape shape = kiln_shape_of(array);
    int64_t first[KILN_MAX_RANK] = {0};
    if (shape.rank < 0)
        return NULL;
    axis += axis < 0 ? shape.rank : 0;
    first[axis] = start;
    shape.size[axis] = stop - start;
    return kiln_reframe(array, first, shape, KILN_PAD_ZERO);
}

kiln_array *kiln_reframe(const kiln_array *array, const int64_t *first, kiln_shape shape, kiln_pad_mode edge)
{
    kiln_shape own = kiln_shape_of(array), before = own, after = own;
    kiln_view view = kiln_view_identity();
    bool outside = false;
    for (int axis = 0; axis < own.rank; axis++) {
        int64_t start = first ? first[axis] : 0;
        before.size[axis] = kiln_larger(-start, 0);
        after.size[axis] = kiln_larger(start + shape.size[axis] - own.size[axis], 0);
        view.start[axis] = start + before.size[axis];
        outside |= before.size[axis] > 0 || after.size[axis] > 0;
    }
    kiln_node *node = kiln_handle_node("slice", outside ? kiln_pad(array, before, after, edge) : array);
    return kiln_result(node && kiln_shape_equal(&node->shape, &shape) ? node
                                                                      : kiln_node_view(node, &shape, &view));
}

kiln_array *kiln_positions_along(const kiln_array *like, int axis)
{
    const kiln_node *node = kiln_handle_peek("iota", like);
    if (!node)
        return NULL;
    return kiln_result(kiln_positions(node->device, &node->shape, axis < 0 ? axis + node->shape.rank : axis));
}

kiln_array *kiln_full_beside(const kiln_array *like, double value, kiln_dtype dtype, kiln_shape shape)
{
    const kiln_node *node = kiln_handle_peek("full", like);
    if (!node || kiln_shape_check("full", &shape, dtype) != KILN_OK)
        return NULL;
    return kiln_result(kiln_node_broadcast(kiln_constant(node->device, dtype, value), &shape));
}

kiln_array *kiln_upload_beside(const kiln_array *like, const void *data, kiln_dtype dtype, kiln_shape shape)
{
    const kiln_node *beside = kiln_handle_peek("from_host", like);
    kiln_node *node = beside ? kiln_node_allocate(beside->device, dtype, &shape) : NULL;
    kiln_array *array = kiln_result(node);
    if (!node || !array)
        return NULL;
    size_t bytes = (size_t)node->count * kiln_dtype_size(dtype);
    return bytes == 0 || kiln_buffer_write(node->storage.buffer, 0, data, bytes) == KILN_OK ? array : NULL;
}

void *kiln_download(const kiln_array *array)
{
    const kiln_node *node = kiln_handle_peek("to_host", array);
    if (!node)
        return NULL;
    size_t bytes = (size_t)node->count * kiln_dtype_size(node->dtype);
    void *data = malloc(bytes + 1);
    if (data && kiln_to_host(array, data, bytes) == KILN_OK)
        return data;
    if (!data)
        kiln_fail_memory();
    free(data);
    return NULL;
}

kiln_array *kiln_stored(kiln_array *array)
{
    return kiln_eval(array) == KILN_OK ? array : NULL;
}

kiln_status kiln_holds(const kiln_array *condition, bool *everywhere)
{
    int64_t all = 0;
    kiln_status status =
        kiln_item_i64(kiln_size(condition) == 1 ? condition : kiln_all(condition, KILN_ALL), &all);
    *everywhere = all != 0;
    return status;
}

kiln_device *kiln_host_for(const char *operation, const kiln_device *device)
{
    static _Atomic(kiln_device *) host;
    kiln_trace(KILN_TRACE_BACKEND, "%s runs on the host for %s", operation, device->info.name);
    if (!host)
        host = kiln_device_open("cpu");
    if (!host)
        kiln_fail(KILN_ERROR_UNSUPPORTED, "%s on %s needs the cpu plugin: %s", operation, device->info.name,
                  kiln_failure_message());
    return host;
}
