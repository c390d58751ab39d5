/* The convolution of neural networks and its gradients. The windows at a few positions at a time are laid out
 * as a matrix, so that the work is done by matrix products, unless the plugin has a better way. */
#include "ops/numerics/layer_job.h"
#include "ops/numerics/pieces.h"

#include <inttypes.h>

/* Keeps every product of a step and a size far from overflow. */
#define LARGEST_STEP (INT64_C(1) << 30)

typedef struct layer {
    const char *operation;
    kiln_window window;
    kiln_shape output;
    kiln_dtype dtype;
    double operand_bytes;
} layer;

static kiln_status size_axis(layer *l, int i, int64_t length, int64_t taps, const kiln_layer_options *options)
{
    kiln_window *window = &l->window;
    int64_t stride = options->stride[i], dilation = options->dilation[i], padding = options->padding[i];
    if (kiln_lesser(stride, kiln_lesser(dilation, padding)) < 0 ||
        kiln_larger(kiln_larger(stride, taps), kiln_larger(dilation, padding)) > LARGEST_STEP)
        return kiln_fail(KILN_ERROR_ARGUMENT,
                         "%s: stride %" PRId64 ", padding %" PRId64 ", dilation %" PRId64 " and %" PRId64
                         " taps must each be from 0 to 2^30",
                         l->operation, stride, padding, dilation, taps);
    window->stride[i] = kiln_larger(stride, 1);
    window->dilation[i] = kiln_larger(dilation, 1);
    window->lead[i] = padding;
    window->taps[i] = taps;
    int64_t reach = (taps - 1) * window->dilation[i] + 1;
    if (taps == 0 || length == 0 || reach > length + 2 * padding)
        return kiln_fail(KILN_ERROR_SHAPE,
                         "%s: a filter that spans %" PRId64 " does not fit spatial axis %d, of %" PRId64
                         " padded by %" PRId64,
                         l->operation, taps ? reach : 0, i, length, padding);
    window->count[i] = (length + 2 * padding - reach) / window->stride[i] + 1;
    l->output = kiln_shape_with(l->output, window->count[i]);
    return KILN_OK;
}

/* Checks the shapes of the input and the weights, and that of the gradient unless it is NULL. */
static kiln_status describe(layer *l, kiln_shape input, kiln_shape weights, const kiln_array *gradient,
                            const kiln_layer_options *options)
{
    if (kiln_shape_check(l->operation, &input, KILN_F64) != KILN_OK ||
        kiln_shape_check(l->operation, &weights, KILN_F64) != KILN_OK)
        return kiln_failure_code();
    if (input.rank < 3 || input.rank > 2 + KILN_MAX_WINDOW_RANK || weights.rank != input.rank ||
        weights.size[1] != input.size[1])
        return kiln_fail(
            KILN_ERROR_SHAPE,
            "%s: input %s and weights %s must be (batch, channels, space...) and (filters, channels, "
            "taps...), with 1 to 3 spatial axes",
            l->operation, kiln_shape_text(&input).text, kiln_shape_text(&weights).text);
    l->window = kiln_window_of_rank(input.rank - 2, KILN_PAD_ZERO);
    l->output = KILN_SHAPE(input.size[0], weights.size[0]);
    for (int i = 0; i < l->window.rank; i++)
        if (size_axis(l, i, input.size[2 + i], weights.size[2 + i], options) != KILN_OK)
            return kiln_failure_code();
    kiln_shape found = gradient ? kiln_shape_of(gradient) : l->output;
    if (!kiln_shape_equal(&found, &l->output))
        return kiln_fail(KILN_ERROR_SHAPE, "%s: the gradient has shape %s, but the layer's result has %s",
                         l->operation, kiln_shape_text(&found).text, kiln_shape_text(&l->output).text);
    return kiln_shape_check(l->operation, &l->output, KILN_F64);
}

static bool accept(layer *l, const kiln_array *a, const kiln_array *b)
{
    if (!kiln_both_usable(l->operation, a, b))
        return false;
    l->dtype = kiln_promote(kiln_dtype_of(a), kiln_dtype_of(b));
    l->operand_bytes = kiln_bytes_of(a) + kiln_bytes_of(b);
    return kiln_dtype_require(l->operation, l->dtype, KILN_CLASS_FLOAT) == KILN_OK;
}

/* One sweep over the windows. Images come after channels here, so that a box of positions is a matrix. */
typedef struct sweep {
    int64_t depth;       /* channels times taps */
    kiln_array *windows; /* (channels, taps..., images, count...) */
    kiln_array *outputs; /* (filters, images, count...): the result, or its gradient */
    kiln_array *weights; /* (filters, depth): those, or their gradient so far */
} sweep;

/* The part of an array that ends with the axes of the box. */
static kiln_array *part_at(const kiln_array *array, const kiln_box *box)
{
    kiln_box whole = {.shape = kiln_shape_of(array)};
    for (int i = 0, axis = whole.shape.rank - box->shape.rank; i < box->shape.rank; i++, axis++) {
        whole.first[axis] = box->first[i];
        whole.shape.size[axis] = box->shape.size[i];
    }
    return kiln_box_of(array, &whole);
}

static kiln_array *matrix_at(const kiln_array *array, int64_t rows, const kiln_box *box)
{
    return kiln_reshape(kiln_contiguous(part_at(array, box)),
                        KILN_SHAPE(rows, kiln_shape_count(&box->shape)));
}

static kiln_status respond(void *context, const kiln_box *box)
{
    const sweep *s = context;
    kiln_array *product = kiln_matmul(s->weights, matrix_at(s->windows, s->depth, box));
    kiln_array *place = part_at(s->outputs, box);
    return kiln_fill(place, place ? kiln_reshape(product, kiln_shape_of(place)) : NULL);
}

static kiln_status credit_weights(void *context, const kiln_box *box)
{
    sweep *s = context;
    kiln_array *gradient =
        kiln_cast(matrix_at(s->outputs, kiln_length(s->outputs, 0), box), kiln_dtype_of(s->weights));
    kiln_array *product = kiln_matmul(gradient, kiln_transpose(matrix_at(s->windows, s->depth, box)));
    kiln_assign(&s->weights, kiln_add(s->weights, product));
    return kiln_eval(s->weights);
}

/* `outputs` and `weights` have a layer's shapes. Returns the weights as the work leaves them, as a matrix. */
static kiln_array *over_windows(const layer *l, const kiln_array *input, const kiln_array *outputs,
                                const kiln_array *weights, kiln_piece_work *work)
{
    if (!input || !outputs || !weights)
        return NULL;
    int64_t filters = kiln_length(outputs, 1);
    kiln_dtype working = kiln_dtype_working(l->dtype);
    sweep s = {.depth = kiln_length(input, 1) * kiln_window_taps(&l->window)};
    s.weights = kiln_reshape(kiln_contiguous(kiln_cast(weights, working)), KILN_SHAPE(filters, s.depth));
    kiln_array *cover = kiln_window_stored_cover(input, &l->window);
    s.windows = kiln_move_axis(kiln_window_unfold(l->operation, cover, &l->window), 0, 1 + l->window.rank);
    s.outputs = kiln_swap_axes(outputs, 0, 1);
    if (!s.weights || !s.windows || !s.outputs)
        return NULL;
    kiln_pieces pieces = {
        .device = kiln_device_of(input),
        .space = kiln_shape_in_batch(outputs, KILN_SHAPE(kiln_length(outputs, 0)), l->window.rank),
        .bytes_each = (double)(s.depth + filters) * (double)kiln_dtype_size(working),
        .operand_bytes = l->operand_bytes};
    return kiln_in_pieces(&pieces, work, &s) == KILN_OK ? s.weights : NULL;
}

static bool fill_outputs(const layer *l, const kiln_array *input, const kiln_array *weights,
                         const kiln_array *outputs)
{
    if (kiln_layer_suits_plugin(input, outputs, &l->window))
        return kiln_layer_by_plugin(input, weights, &l->window, outputs) == KILN_OK;
    return over_windows(l, input, outputs, weights, respond) != NULL;
}

kiln_array *kiln_conv_layer(const kiln_array *input, const kiln_array *weights, kiln_layer_options options)
{
    layer l = {.operation = "conv_layer"};
    if (!accept(&l, input, weights) ||
        describe(&l, kiln_shape_of(input), kiln_shape_of(weights), NULL, &options) != KILN_OK)
        return NULL;
    kiln_scope *scope = kiln_scope_open();
    kiln_array *result = kiln_blank_beside(input, l.dtype, l.output);
    return kiln_scope_return(scope, fill_outputs(&l, input, weights, result) ? result : NULL);
}

kiln_array *kiln_conv_layer_weight_gradient(const kiln_array *gradient, const kiln_array *input,
                                            kiln_shape weight_shape, kiln_layer_options options)
{
    layer l = {.operation = "conv_layer_weight_gradient"};
    if (!accept(&l, gradient, input) ||
        describe(&l, kiln_shape_of(input), weight_shape, gradient, &options) != KILN_OK)
        return NULL;
    kiln_scope *scope = kiln_scope_open();
    kiln_array *sum = kiln_full_beside(input, 0, kiln_dtype_working(l.dtype), weight_shape);
    sum = kiln_layer_suits_plugin(input, gradient, &l.window)
              ? kiln_layer_credit_by_plugin(input, sum, &l.window, gradient)
              : over_windows(&l, input, gradient, sum, credit_weights);
    return kiln_scope_return(scope, kiln_cast(kiln_reshape(sum, weight_shape), l.dtype));
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b > 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The elements of an input that lie a stride apart are a phase, and meet the same taps: every `period`-th. So
 * the gradient of a phase is a layer of stride 1 over the gradient, with those taps reversed. */
typedef struct phase {
    layer layer;
    kiln_index taps, elements;
} phase;

static int64_t period_of(const kiln_window *window, int i)
{
    return window->stride[i] / common_divisor(window->stride[i], window->dilation[i]);
}

/* Sets an axis of the phase whose first tap is `tap`. */
static void size_phase(phase *p, const kiln_window *window, int i, int64_t tap, int64_t length)
{
    int64_t stride = window->stride[i], period = period_of(window, i);
    int64_t last = tap + (window->taps[i] - 1 - tap) / period * period;
    int64_t reach = last * window->dilation[i] - window->lead[i], first = (reach % stride + stride) % stride;
    kiln_window *own = &p->layer.window;
    own->taps[i] = (last - tap) / period + 1;
    own->dilation[i] = window->dilation[i] * period / stride;
    own->stride[i] = 1;
    own->lead[i] = (reach - first) / stride;
    own->count[i] = kiln_divide_up(kiln_larger(length - first, 0), stride);
    p->taps.item[2 + i] = KILN_STEP(last, KILN_OPEN, -period);
    p->elements.item[2 + i] = KILN_STEP(first, KILN_OPEN, stride);
}

static bool credit_phases(const layer *l, const kiln_array *gradient, const kiln_array *weights,
                          const kiln_array *result)
{
    const kiln_window *window = &l->window;
    phase p = {*l, .taps = {2 + window->rank, {KILN_WHOLE, KILN_WHOLE}}};
    p.elements = p.taps;
    kiln_shape phases = {.rank = window->rank};
    bool gaps = false, good = result != NULL;
    for (int i = 0; i < window->rank; i++) {
        phases.size[i] = kiln_lesser(period_of(window, i), window->taps[i]);
        gaps |= phases.size[i] < window->stride[i];
    }
    if (good && gaps)
        good = kiln_fill(result, kiln_full_beside(result, 0, l->dtype, kiln_shape_of(result))) == KILN_OK;
    for (int64_t number = 0; good && number < kiln_shape_count(&phases); number++) {
        int64_t rest = number;
        for (int i = 0; i < window->rank; rest /= phases.size[i++])
            size_phase(&p, window, i, rest % phases.size[i], kiln_length(result, 2 + i));
        kiln_scope *scope = kiln_scope_open();
        good = kiln_window_count(&p.layer.window) == 0 ||
               fill_outputs(&p.layer, gradient, kiln_swap_axes(kiln_slice(weights, p.taps), 0, 1),
                            kiln_slice(result, p.elements));
        kiln_scope_close(scope);
    }
    return good;
}

kiln_array *kiln_conv_layer_input_gradient(const kiln_array *gradient, const kiln_array *weights,
                                           kiln_shape input_shape, kiln_layer_options options)
{
    layer l = {.operation = "conv_layer_input_gradient"};
    if (!accept(&l, gradient, weights) ||
        describe(&l, input_shape, kiln_shape_of(weights), gradient, &options) != KILN_OK)
        return NULL;
    kiln_scope *scope = kiln_scope_open();
    kiln_array *result = kiln_blank_beside(gradient, l.dtype, input_shape);
    return kiln_scope_return(scope, credit_phases(&l, gradient, weights, result) ? result : NULL);
}
