/* Describes a layer to the plugin. Operands of another type than it is computed in are converted a piece at a
 * time. */
#include "ops/numerics/layer_job.h"

#include "kernel/products.h"
#include "ops/numerics/pieces.h"

enum {
    /* Multiplications below which the windows are sooner written out; and those worth a share of a sum. */
    LEAST_WORK = 1 << 16,
    LEAST_SHARE_WORK = 1 << 22,
    /* The weights' gradient is summed in shares, which gives threads work where the weights are too few to
     * divide. Adding up this much costs little. */
    MOST_SHARES = 64,
    MOST_SHARED_BYTES = 1 << 20
};

typedef struct request {
    const kiln_window *window;
    const kiln_array *input, *outputs;
    const kiln_array *weights; /* of the working type; or their gradient so far */
    bool credits;
} request;

static double work_of(const kiln_array *input, const kiln_array *outputs, const kiln_window *window)
{
    return (double)kiln_size(outputs) * (double)kiln_length(input, 1) * (double)kiln_window_taps(window);
}

bool kiln_layer_suits_plugin(const kiln_array *input, const kiln_array *outputs, const kiln_window *window)
{
    if (!input || !outputs)
        return false;
    double span = 1;
    for (int i = 0; i < window->rank; i++)
        span *= (double)((window->taps[i] - 1) * window->dilation[i] + 1);
    const kiln_device *device = kiln_device_of(input);
    return device->info.host_memory && device->plugin->layer && span <= KILN_LAYER_MOST_SPAN &&
           work_of(input, outputs, window) >= LEAST_WORK;
}

/* Evaluates the array. The axes of space that it lacks come first. */
static bool describe(const kiln_array *array, kiln_layer_array *described)
{
    if (kiln_eval(array) != KILN_OK)
        return false;
    const kiln_node *node = kiln_handle_peek("conv_layer", array);
    described->first = kiln_host_elements(node);
    for (int axis = 0; axis < node->shape.rank; axis++)
        described->stride[axis < 2 ? axis : axis + 2 + KILN_LAYER_RANK - node->shape.rank] =
            node->storage.stride[axis];
    return true;
}

/* All three arrays have one type. */
static kiln_status run(const request *r, int64_t shares)
{
    const kiln_window *window = r->window;
    kiln_layer_job job = {.shares = shares};
    if (!describe(r->input, &job.input) || !describe(r->weights, &job.weights) ||
        !describe(r->outputs, &job.outputs))
        return kiln_failure_code();
    job.dtype = kiln_dtype_of(r->input);
    job.images = kiln_length(r->input, 0);
    job.channels = kiln_length(r->input, 1);
    job.filters = kiln_length(r->outputs, 1);
    for (int axis = 0, i = window->rank - KILN_LAYER_RANK; axis < KILN_LAYER_RANK; axis++, i++)
        job.axis[axis] =
            i < 0 ? (kiln_layer_axis){1, 1, 1, 1, 1, 0}
                  : (kiln_layer_axis){
                        kiln_length(r->input, 2 + i), window->taps[i], window->count[i], window->stride[i],
                        window->dilation[i],          window->lead[i]};
    kiln_device *device = kiln_device_of(r->input);
    kiln_status status = kiln_device_check(device);
    return status == KILN_OK ? device->plugin->layer(device->state, &job) : status;
}

/* The shares depend on the shapes alone, and so does the order of the sum. */
static kiln_array *credited(request r)
{
    kiln_shape shape = kiln_shape_of(r.weights), stacked = shape;
    int64_t shares = 1;
    while (shares < MOST_SHARES && (double)(2 * shares) * kiln_bytes_of(r.weights) <= MOST_SHARED_BYTES &&
           (double)(2 * shares * LEAST_SHARE_WORK) <= work_of(r.input, r.outputs, r.window))
        shares *= 2;
    stacked.size[0] *= shares;
    kiln_array *parts = kiln_blank_beside(r.input, kiln_dtype_of(r.weights), stacked);
    r.weights = parts;
    if (run(&r, shares) != KILN_OK)
        return NULL;
    if (shares == 1)
        return parts;
    return kiln_reshape(kiln_sum(kiln_reshape(parts, KILN_SHAPE(shares, -1)), KILN_AXIS(0)), shape);
}

/* `box` is one of images and positions. */
static kiln_status run_converted(void *context, const kiln_box *box)
{
    request *whole = context;
    kiln_dtype dtype = kiln_dtype_of(whole->weights);
    kiln_window window = *whole->window;
    kiln_box part = {{box->first[0]}, kiln_shape_of(whole->outputs)};
    part.shape.size[0] = box->shape.size[0];
    for (int i = 0; i < window.rank; i++) {
        part.first[2 + i] = box->first[1 + i];
        part.shape.size[2 + i] = window.count[i] = box->shape.size[1 + i];
        window.lead[i] -= box->first[1 + i] * window.stride[i];
    }
    kiln_array *images = kiln_range_along(whole->input, 0, box->first[0], box->first[0] + box->shape.size[0]);
    kiln_array *place = kiln_box_of(whole->outputs, &part);
    request r = {&window, kiln_cast(kiln_window_cover(images, &window), dtype), .weights = whole->weights};
    for (int i = 0; i < window.rank; i++)
        window.lead[i] = 0;
    r.outputs = whole->credits ? kiln_cast(place, dtype) : kiln_blank_beside(place, dtype, part.shape);
    if (!r.input || !r.outputs)
        return kiln_failure_code();
    if (!whole->credits)
        return run(&r, 0) == KILN_OK ? kiln_fill(place, r.outputs) : kiln_failure_code();
    return kiln_fill(whole->weights, kiln_stored(kiln_add(whole->weights, credited(r))));
}

static bool needs_converting(const request *r)
{
    kiln_dtype dtype = kiln_dtype_of(r->weights);
    return kiln_dtype_of(r->input) != dtype || kiln_dtype_of(r->outputs) != dtype;
}

static kiln_status in_pieces(request *r)
{
    double covered = (double)kiln_length(r->input, 1);
    for (int i = 0; i < r->window->rank; i++)
        covered *= (double)r->window->stride[i];
    kiln_pieces pieces = {
        kiln_device_of(r->input),
        kiln_shape_in_batch(r->outputs, KILN_SHAPE(kiln_length(r->outputs, 0)), r->window->rank),
        (covered + (double)kiln_length(r->outputs, 1)) * (double)kiln_dtype_size(kiln_dtype_of(r->weights)),
        kiln_bytes_of(r->input) + (r->credits ? kiln_bytes_of(r->outputs) : 0)};
    return kiln_in_pieces(&pieces, run_converted, r);
}

kiln_status kiln_layer_by_plugin(const kiln_array *input, const kiln_array *weights,
                                 const kiln_window *window, const kiln_array *outputs)
{
    request r = {window, input, outputs,
                 .weights = kiln_as_type(weights, kiln_dtype_working(kiln_dtype_of(outputs)))};
    if (!r.weights)
        return kiln_failure_code();
    return needs_converting(&r) ? in_pieces(&r) : run(&r, 0);
}

kiln_array *kiln_layer_credit_by_plugin(const kiln_array *input, const kiln_array *zeros,
                                        const kiln_window *window, const kiln_array *gradient)
{
    request r = {window, input, gradient, zeros, true};
    if (!zeros || !needs_converting(&r))
        return zeros ? credited(r) : NULL;
    kiln_array *total = kiln_blank_beside(zeros, kiln_dtype_of(zeros), kiln_shape_of(zeros));
    r.weights = total;
    return kiln_fill(total, zeros) == KILN_OK && in_pieces(&r) == KILN_OK ? total : NULL;
}
