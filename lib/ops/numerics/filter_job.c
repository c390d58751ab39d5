/* Describes a filter of images to the plugin. */
#include "ops/numerics/filter_job.h"

#include "kernel/products.h"

static const char operation[] = "filter";

/* The plugin's vectors lie along the rows, and would be mostly empty on shorter ones. */
enum { LEAST_COLUMNS = 8 };

static bool has_filter(const kiln_node *node)
{
    return node && node->count > 0 && node->device->info.host_memory && node->device->plugin->filter;
}

bool kiln_plugin_takes_medians(const kiln_array *array, int64_t taps)
{
    const kiln_node *node = kiln_handle_peek(operation, array);
    return has_filter(node) && taps <= KILN_FILTER_MOST_RANKED &&
           (node->dtype == KILN_F32 || node->dtype == KILN_F64 || node->dtype == KILN_U8 ||
            node->dtype == KILN_I16 || node->dtype == KILN_U16);
}

bool kiln_filter_suits_plugin(const kiln_array *images, const kiln_window *window, const kiln_array *filter)
{
    if (window->rank != 2 || window->count[0] < KILN_FILTER_LEAST_ROWS || window->count[1] < LEAST_COLUMNS)
        return false;
    if (!filter)
        return kiln_plugin_takes_medians(images, kiln_window_taps(window));
    const kiln_node *node = kiln_handle_peek(operation, images);
    return has_filter(node) && (node->dtype == KILN_F32 || node->dtype == KILN_F64) &&
           kiln_rank(filter) <= kiln_rank(images) && kiln_size(filter) > 0 &&
           kiln_size(filter) <= kiln_window_taps(window) &&
           kiln_larger(window->taps[0], window->taps[1]) <= KILN_FILTER_MOST_TAPS;
}

/* Whether it is stored, with contiguous rows and an evenly spaced batch, whose step this finds. */
static bool is_readable(const kiln_node *images, int64_t *step)
{
    int last = images->shape.rank - 1;
    if (!kiln_node_is_stored(images) || (images->shape.size[last] > 1 && images->storage.stride[last] != 1))
        return false;
    int64_t count = 1;
    *step = 0;
    for (int axis = images->shape.rank - 3; axis >= images->first_axis; count *= images->shape.size[axis--]) {
        *step = count == 1 ? images->storage.stride[axis] : *step;
        if (images->shape.size[axis] > 1 && images->storage.stride[axis] != count * *step)
            return false;
    }
    return true;
}

/* The element that a position outside an axis repeats, or -1 for a zero. */
static int64_t repeated(int64_t at, int64_t length, kiln_pad_mode edge)
{
    if (edge == KILN_PAD_ZERO)
        return -1;
    if (edge == KILN_PAD_EDGE || length == 1)
        return at < 0 ? 0 : length - 1;
    int64_t twice = edge == KILN_PAD_SYMMETRIC,
            period = edge == KILN_PAD_WRAP ? length : 2 * (length - 1 + twice);
    at = (at % period + period) % period;
    return at < length ? at : period - twice - at;
}

/* A filter of one axis has the same step both ways. */
static kiln_plane reversed(const kiln_node *filter)
{
    if (!filter)
        return (kiln_plane){0};
    int rank = filter->shape.rank;
    int64_t last = 0;
    for (int axis = 0; axis < rank; axis++)
        last += (filter->shape.size[axis] - 1) * filter->storage.stride[axis];
    return (kiln_plane){(char *)kiln_host_elements(filter) + last * kiln_dtypes[filter->dtype].size,
                        -filter->storage.stride[rank > 1 ? rank - 2 : 0], -filter->storage.stride[rank - 1]};
}

static kiln_node *filtered(const kiln_node *images, const kiln_window *window, const kiln_node *filter,
                           const kiln_node *across)
{
    int batch = images->shape.rank - 2;
    kiln_shape shape = images->shape;
    kiln_filter_job job = {filter ? filter->dtype : images->dtype,
                           images->dtype,
                           images->count / (shape.size[batch] * shape.size[batch + 1]),
                           .input = {kiln_host_elements(images), images->storage.stride[batch], 1},
                           reversed(filter),
                           reversed(across)};
    is_readable(images, &job.image_stride);
    int64_t outside[2][2][KILN_FILTER_MOST_RANKED];
    for (int i = 0; i < 2; i++) {
        int64_t length = shape.size[batch + i];
        job.axis[i] = (kiln_filter_axis){length,          window->taps[i], window->count[i],
                                         window->lead[i], outside[i][0],   outside[i][1]};
        for (int64_t at = 0; at < window->lead[i]; at++)
            outside[i][0][at] = repeated(-1 - at, length, window->edge);
        for (int64_t at = length; at < window->count[i] + window->taps[i] - 1 - window->lead[i]; at++)
            outside[i][1][at - length] = repeated(at, length, window->edge);
        shape.size[batch + i] = window->count[i];
    }
    kiln_device *device = images->device;
    kiln_node *result =
        kiln_device_check(device) == KILN_OK ? kiln_node_allocate(device, job.dtype, &shape) : NULL;
    job.result = kiln_host_elements(result);
    if (result && device->plugin->filter(device->state, &job) == KILN_OK)
        return result;
    kiln_node_release(result);
    return NULL;
}

kiln_array *kiln_filter_by_plugin(const kiln_array *images, const kiln_window *window,
                                  const kiln_array *filter, const kiln_array *across)
{
    if (filter && !kiln_dtype_is(kiln_dtype_of(images), KILN_CLASS_SIGNED | KILN_CLASS_UNSIGNED) &&
        !(images = kiln_as_type(images, kiln_dtype_of(filter))))
        return NULL;
    const kiln_array *arrays[] = {images, filter, across};
    kiln_node *nodes[3] = {0};
    size_t count = 0;
    for (; count < 3 && arrays[count]; count++)
        nodes[count] = kiln_handle_peek(operation, arrays[count]);
    if (kiln_eval_in_rows(count, nodes) != KILN_OK)
        return NULL;
    if (!is_readable(nodes[0], &(int64_t){0}))
        nodes[0] = kiln_handle_peek(operation, kiln_contiguous(images));
    return nodes[0] ? kiln_result(filtered(nodes[0], window, nodes[1], nodes[2])) : NULL;
}

/* The words are the leads and the edge. A median's window is centred. */
static kiln_node *take_shortcut(const kiln_node *node, const kiln_node *images, const kiln_node *filter)
{
    kiln_window window = kiln_window_of_rank(2, (kiln_pad_mode)node->shortcut.words[2]);
    for (int i = 0; i < 2; i++) {
        window.lead[i] = node->shortcut.words[i];
        window.taps[i] = filter ? filter->shape.size[filter->shape.rank - 2 + i] : 2 * window.lead[i] + 1;
        window.count[i] = node->shape.size[node->shape.rank - 2 + i];
    }
    return filtered(images, &window, filter, NULL);
}

kiln_array *kiln_filter_with_shortcut(kiln_array *lazy, const kiln_array *images, const kiln_window *window,
                                      const kiln_array *filter)
{
    kiln_node *source = kiln_handle_peek(operation, images),
              *weights = filter ? kiln_handle_peek(operation, filter) : NULL;
    /* With vectors of 16 bytes, the plugin may round each product too. */
    if (!lazy || !is_readable(source, &(int64_t){0}) ||
        (weights && (!kiln_node_is_stored(weights) || source->device->info.vector_bytes <= 16)))
        return lazy;
    const int64_t words[] = {window->lead[0], window->lead[1], window->edge};
    return kiln_result(
        kiln_with_shortcut(kiln_handle_node(operation, lazy), take_shortcut, source, weights, words));
}
