/* The padded input is stored with the elements that lie a stride apart next to each other. A tap of all
 * windows is then one run of memory, and the runs are the rows of a matrix. Where they go on from one row of
 * positions to the next, they pass over positions in the padding, whose results are dropped. */
#include "ops/numerics/layer_in_place.h"

#include "ops/gemm.h"
#include "ops/numerics/pieces.h"
#include "ops/subscript.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Multiplications below which the windows are sooner written out. */
    LEAST_WORK = 1 << 20,
    /* A row of positions this long is a run by itself, which goes straight into the result. */
    LEAST_LONE_ROW = 256,
    /* With fewer, of either kind, the product for one tap is too narrow to be fast. */
    FEWEST_CHANNELS = 16,
    /* Writing the windows out costs as much as multiplying them by this many more filters. */
    FILTERS_PER_COPY = 24
};

/* Beyond this, the padding would take too much memory. */
static const double MOST_GROWTH = 1.75;

typedef struct runs {
    const kiln_window *window;
    kiln_shape phases, lengths; /* along each axis of the window */
    const kiln_array *input, *weights, *outputs;
    int merged; /* axes of positions that a run covers */
    bool done;
    kiln_array *total; /* the weights' gradient so far: (taps, channels, filters) */
} runs;

/* Sets the phases and their lengths, and returns how many times the input they are, or the results. */
static double size_phases(runs *r)
{
    const kiln_window *window = r->window;
    double stored = 1, computed = 1;
    r->phases.rank = r->lengths.rank = window->rank;
    for (int i = 0; i < window->rank; i++) {
        int64_t last = (window->taps[i] - 1) * window->dilation[i];
        r->phases.size[i] = kiln_lesser(window->stride[i], last + 1);
        r->lengths.size[i] = window->count[i] + last / window->stride[i];
        stored *=
            (double)r->phases.size[i] * (double)r->lengths.size[i] / (double)kiln_length(r->input, 2 + i);
        computed *= (double)r->lengths.size[i] / (double)window->count[i];
    }
    return stored > computed ? stored : computed;
}

/* (images, channels, phases..., lengths...), for the images and the rows of a box of positions. */
static kiln_array *split_input(const runs *r, const kiln_box *box)
{
    kiln_window split = *r->window;
    for (int i = 0; i < split.rank; i++) {
        split.taps[i] = r->phases.size[i];
        split.count[i] = i ? r->lengths.size[i] : r->lengths.size[0] - split.count[0] + box->shape.size[1];
        split.dilation[i] = 1;
    }
    split.lead[0] -= box->first[1] * split.stride[0];
    kiln_array *images = kiln_range_along(r->input, 0, box->first[0], box->first[0] + box->shape.size[0]);
    return kiln_window_unfold("conv_layer", kiln_window_cover(images, &split), &split);
}

/* Where a tap's run starts, given the strides of the phases and of their lengths. */
static int64_t start_of(const kiln_window *window, int64_t tap, const int64_t *phases, const int64_t *lengths)
{
    int64_t start = 0;
    for (int i = window->rank - 1; i >= 0; tap /= window->taps[i--]) {
        int64_t reach = tap % window->taps[i] * window->dilation[i];
        start += reach % window->stride[i] * phases[i] + reach / window->stride[i] * lengths[i];
    }
    return start;
}

/* From malloc: where the run of each channel and tap starts. */
static int64_t *starts_in(const kiln_node *split, const kiln_window *window)
{
    int64_t taps = kiln_window_taps(window), depth = split->shape.size[1] * taps;
    int64_t *starts = malloc((size_t)depth * sizeof *starts);
    const int64_t *stride = split->storage.stride;
    for (int64_t row = 0; starts && row < depth; row++)
        starts[row] = row < taps ? start_of(window, row, stride + 2, stride + 2 + window->rank)
                                 : starts[row - taps] + stride[1];
    if (!starts)
        kiln_fail_memory();
    return starts;
}

/* Of a stored array with images first, `height` rows of `columns` for each run. Its axes of positions start
 * at `first`, and the rows are `pitch` apart. */
static kiln_node *as_matrices(const runs *r, const kiln_node *node, int first, const kiln_shape *positions,
                              int64_t height, int64_t pitch, int64_t columns)
{
    kiln_shape shape = kiln_shape_leading(*positions, r->merged);
    kiln_storage storage = {
        kiln_buffer_retain(node->storage.buffer), node->storage.offset, {node->storage.stride[0]}};
    for (int axis = 1; axis < shape.rank; axis++)
        storage.stride[axis] = node->storage.stride[first + axis - 1];
    storage.stride[shape.rank] = pitch;
    storage.stride[shape.rank + 1] = 1;
    shape = kiln_shape_with(kiln_shape_with(shape, height), columns);
    return kiln_node_over(&storage, node->dtype, &shape);
}

/* `sums` has the shape of a result, and the spacing of `split` along the axes that a run covers. */
static kiln_status multiply_runs(runs *r, const kiln_node *split, const kiln_node *sums,
                                 const kiln_shape *positions)
{
    int64_t columns = 1, depth = kiln_length(r->weights, 1);
    for (int i = 1; i <= r->merged; i++)
        columns += (positions->size[positions->rank - i] - 1) * split->storage.stride[split->shape.rank - i];
    int64_t *starts = starts_in(split, r->window);
    kiln_node *b = as_matrices(r, split, 2 + r->window->rank, positions, depth, 0, columns);
    kiln_node *target =
        as_matrices(r, sums, 2, positions, sums->shape.size[1], sums->storage.stride[1], columns);
    kiln_status status =
        starts && b && target
            ? kiln_gemm_of_rows(target, kiln_handle_peek("conv_layer", r->weights), b, starts, &r->done)
            : kiln_failure_code();
    kiln_node_release(target);
    kiln_node_release(b);
    free(starts);
    return status;
}

/* `box` is one of images and rows. */
static kiln_box outputs_in(const runs *r, const kiln_box *box)
{
    kiln_box part = {{box->first[0], 0, box->first[1]}, kiln_shape_of(r->outputs)};
    part.shape.size[0] = box->shape.size[0];
    part.shape.size[2] = box->shape.size[1];
    return part;
}

static kiln_status respond(void *context, const kiln_box *box)
{
    runs *r = context;
    if (!r->done)
        return KILN_OK;
    kiln_box part = outputs_in(r, box);
    kiln_shape positions = box->shape, padded = part.shape;
    for (int i = 1; i < r->window->rank; i++) {
        positions = kiln_shape_with(positions, r->window->count[i]);
        padded.size[2 + i] = r->lengths.size[i];
    }
    kiln_dtype dtype = kiln_dtype_of(r->weights);
    kiln_array *place = kiln_box_of(r->outputs, &part);
    const kiln_node *split = kiln_handle_peek("conv_layer", kiln_contiguous(split_input(r, box))),
                    *own = kiln_handle_peek("conv_layer", place);
    if (!split || !own)
        return kiln_failure_code();
    if (r->merged == 1 && own->dtype == dtype && own->storage.stride[own->shape.rank - 1] == 1)
        return multiply_runs(r, split, own, &positions);
    kiln_array *sums = kiln_blank_beside(place, dtype, padded);
    kiln_status status = sums ? multiply_runs(r, split, kiln_handle_peek("conv_layer", sums), &positions)
                              : kiln_failure_code();
    return status == KILN_OK && r->done
               ? kiln_fill(place, kiln_reframe(sums, NULL, part.shape, KILN_PAD_ZERO))
               : status;
}

/* Here a run covers all images of the box, and meets a gradient that has zeros in the padding. */
static kiln_status credit_weights(void *context, const kiln_box *box)
{
    runs *r = context;
    int rank = r->window->rank;
    kiln_box part = outputs_in(r, box);
    kiln_array *split = kiln_contiguous(kiln_move_axis(split_input(r, box), 0, 1 + rank));
    if (!split)
        return kiln_failure_code();
    kiln_shape shape = kiln_shape_of(split), padded = part.shape;
    int64_t stride[KILN_MAX_RANK];
    kiln_shape_strides(&shape, stride);
    int64_t length = stride[rank];
    for (int i = 0; i < rank; i++) {
        padded.size[2 + i] = shape.size[2 + rank + i];
        length -= (padded.size[2 + i] - part.shape.size[2 + i]) * stride[2 + rank + i];
    }
    kiln_array *gradient = kiln_reframe(kiln_box_of(r->outputs, &part), NULL, padded, KILN_PAD_ZERO);
    gradient = kiln_reshape(kiln_contiguous(kiln_move_axis(gradient, 1, -1)),
                            KILN_SHAPE(stride[rank], padded.size[1]));
    gradient = kiln_range_along(gradient, 0, 0, length);
    split = kiln_reshape(split, KILN_SHAPE(shape.size[0], stride[0]));
    kiln_array *shares = kiln_blank_beside(split, kiln_dtype_of(split), kiln_shape_of(r->total));
    kiln_status status = KILN_OK;
    for (int64_t tap = 0; tap < kiln_window_taps(r->window) && status == KILN_OK; tap++) {
        int64_t start = start_of(r->window, tap, stride + 1, stride + 2 + rank);
        kiln_scope *scope = kiln_scope_open();
        status = kiln_fill(kiln_slice(shares, KILN_INDEX(tap)),
                           kiln_matmul(kiln_range_along(split, 1, start, start + length), gradient));
        kiln_scope_close(scope);
    }
    if (status == KILN_OK)
        status = kiln_assign(&r->total, kiln_add(r->total, shares));
    return status == KILN_OK ? kiln_eval(r->total) : status;
}

static bool suits(runs *r)
{
    double depth = (double)kiln_length(r->input, 1) * (double)kiln_window_taps(r->window);
    return kiln_device_of(r->input)->info.host_memory &&
           (double)kiln_size(r->outputs) * depth >= LEAST_WORK &&
           size_phases(r) <= fmin(MOST_GROWTH, 1 + FILTERS_PER_COPY / (double)kiln_length(r->outputs, 1));
}

static kiln_status in_pieces(runs *r, kiln_piece_work *work)
{
    int64_t layers = kiln_length(r->input, 1) * kiln_shape_count(&r->phases) + kiln_length(r->outputs, 1);
    kiln_shape row = kiln_shape_from(r->lengths.rank - 1, r->lengths.size + 1);
    kiln_pieces pieces = {kiln_device_of(r->input), KILN_SHAPE(kiln_length(r->input, 0), r->window->count[0]),
                          (double)layers * (double)kiln_shape_count(&row) *
                              (double)kiln_dtype_size(kiln_dtype_of(r->input)),
                          kiln_bytes_of(r->input) + kiln_bytes_of(r->outputs)};
    return kiln_in_pieces(&pieces, work, r);
}

kiln_status kiln_layer_in_place(const kiln_array *input, const kiln_array *weights, const kiln_window *window,
                                const kiln_array *outputs, bool *done)
{
    runs r = {window, .input = kiln_as_type(input, kiln_dtype_of(weights)), .weights = weights,
              .outputs = outputs};
    r.merged = window->count[window->rank - 1] >= LEAST_LONE_ROW ? 1 : window->rank;
    r.done = r.input && suits(&r);
    kiln_status status = r.done ? in_pieces(&r, respond) : KILN_OK;
    *done = r.done;
    return status;
}

kiln_status kiln_layer_credit_in_place(const kiln_array *input, const kiln_array *gradient,
                                       const kiln_window *window, kiln_dtype dtype, kiln_array **result)
{
    runs r = {window, .input = kiln_as_type(input, dtype), .outputs = kiln_as_type(gradient, dtype)};
    *result = NULL;
    if (!r.input || !r.outputs || !suits(&r) || kiln_length(input, 1) < FEWEST_CHANNELS ||
        kiln_length(gradient, 1) < FEWEST_CHANNELS)
        return KILN_OK;
    r.total = kiln_full_beside(
        input, 0, dtype,
        KILN_SHAPE(kiln_window_taps(window), kiln_length(input, 1), kiln_length(gradient, 1)));
    bool finite = false;
    kiln_status status = r.total ? in_pieces(&r, credit_weights) : kiln_failure_code();
    /* An infinity may have met a zero of the padding. */
    if (status == KILN_OK)
        status = kiln_holds(kiln_isfinite(r.total), &finite);
    *result = finite ? kiln_transpose(r.total) : NULL;
    return status;
}
