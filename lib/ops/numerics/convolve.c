/* Convolution and correlation: as a sum over windows, which fuses, or through the FFT. */
#include "kernel/products.h"
#include "ops/numerics/convolution.h"
#include "ops/numerics/filter_job.h"
#include "ops/numerics/pieces.h"
#include "ops/subscript.h"

#include <math.h>

enum {
    /* Up to this many taps are written out, which keeps the sum in a register; more are a loop, so that the
     * graph and the kernel stay small. */
    MOST_WRITTEN_TAPS = 49,
    /* On a small signal the graph of more than a few taps takes longer to build than the loop takes to run.
     */
    ALWAYS_WRITTEN_TAPS = 5,
    FEWEST_WRITTEN_SAMPLES = 1 << 15,
    /* The same limits for the taps along one axis of a loop. */
    MOST_WRITTEN_ROWS = 16,
    FEWEST_SHARING_SAMPLES = 1 << 11,
    /* So few weights stay in registers, and on so many samples the kernel then beats the plugin's filter. */
    MOST_LIGHT_TAPS = 9,
    FEWEST_LIGHT_SAMPLES = 1 << 19
};

/* Of the signal; the pool rounds it up to no more than twice that. */
#define MOST_PADDED_SHARE 1.75

typedef enum convolution_kind { CONVOLUTION, CORRELATION, CAUSAL } convolution_kind;

/* Of the samples or the weights, one position along the `written` axes of the window and all along the
 * others:
 * (..., other taps..., count...). The weights are reversed, and have a count of 1. */
static kiln_node *term_of(kiln_node *node, const kiln_window *window, unsigned written, int64_t term,
                          bool weights)
{
    int batch = node->shape.rank - window->rank, loops = window->rank - __builtin_popcount(written);
    kiln_shape shape = node->shape;
    kiln_view view = kiln_view_identity();
    shape.rank += loops;
    for (int i = window->rank - 1, loop = batch + loops; i >= 0; i--) {
        int64_t tap = 0, taps = window->taps[i];
        if (written >> i & 1) {
            tap = term % taps;
            term /= taps;
        } else {
            shape.size[--loop] = taps;
            view.source[loop] = (uint8_t)(batch + i);
            view.step[loop] = weights ? -1 : 1;
        }
        view.start[batch + i] = weights ? taps - 1 - tap : tap;
        shape.size[batch + loops + i] = weights ? 1 : window->count[i];
        view.source[batch + loops + i] = (uint8_t)(batch + i);
    }
    return kiln_node_view(kiln_node_retain(node), &shape, &view);
}

/* Consumes the nodes. On a small signal the checks of the public functions would take as long as the sums. */
static kiln_node *with_product(const char *operation, kiln_node *sum, bool first, kiln_node *samples,
                               kiln_node *weights)
{
    if (samples && kiln_dtype_is(samples->dtype, KILN_CLASS_FLOAT))
        return kiln_node_apply(operation, first ? KILN_OP_MULTIPLY : KILN_OP_FMA, samples, weights, sum);
    kiln_array *before = kiln_handle_new(sum),
               *product = kiln_mul(kiln_handle_new(samples), kiln_handle_new(weights));
    return kiln_handle_node(operation, first ? product : kiln_add(before, product));
}

/* The row-major number of the n-th tap that a plugin's filter adds. In that order few weights are needed at
 * once. */
static int64_t tap_in_bands(const kiln_window *window, int64_t n)
{
    int64_t width = window->taps[1], top = n / (KILN_FILTER_BAND * width) * KILN_FILTER_BAND;
    int64_t height = kiln_lesser(window->taps[0] - top, KILN_FILTER_BAND), within = n - top * width;
    return (top + within % height) * width + within / height;
}

/* The taps along the `written` axes are terms of an expression, and the others a loop round it. */
static kiln_array *summed(const kiln_convolution *c, const kiln_array *cover, const kiln_array *filter,
                          unsigned written)
{
    kiln_node *samples = kiln_handle_peek(c->operation, cover),
              *weights = kiln_handle_peek(c->operation, filter), *sum = NULL;
    if (!samples || !weights)
        return NULL;
    int64_t terms = 1;
    kiln_axes loops = {0};
    for (int i = 0; i < c->window.rank; i++)
        terms *= written >> i & 1 ? c->window.taps[i] : 1;
    for (; loops.count < c->window.rank - __builtin_popcount(written); loops.count++)
        loops.axis[loops.count] = -c->window.rank - 1 - loops.count;
    for (int64_t n = 0; n < terms; n++) {
        int64_t term = c->window.rank == 2 && !loops.count ? tap_in_bands(&c->window, n) : n;
        sum = with_product(c->operation, sum, n == 0, term_of(samples, &c->window, written, term, false),
                           term_of(weights, &c->window, written, term, true));
    }
    return loops.count ? kiln_sum(kiln_result(sum), loops) : kiln_result(sum);
}

/* Many taps repay a padded copy, which spares each of them the test for an edge; but not one that is mostly
 * padding, and large. A narrow signal's copy may have to keep its type. */
static kiln_array *cover_within_limit(const kiln_convolution *c)
{
    double bytes = kiln_bytes_of(c->given), growth = 1;
    for (int i = 0; i < c->window.rank; i++)
        growth *= (double)(c->window.count[i] + c->window.taps[i] - 1) /
                  (double)kiln_length(c->signal, i - c->window.rank);
    double room = MOST_PADDED_SHARE * fmax(bytes, KILN_FREE_SCRATCH_BYTES / 2);
    if (growth * kiln_bytes_of(c->signal) <= room)
        return kiln_window_stored_cover(c->signal, &c->window);
    return growth * bytes <= room
               ? kiln_cast(kiln_window_stored_cover(c->given, &c->window), kiln_dtype_of(c->signal))
               : kiln_window_cover(c->signal, &c->window);
}

static kiln_array *directly(const kiln_convolution *c, bool stays_lazy)
{
    const kiln_window *window = &c->window;
    int rank = window->rank;
    int64_t taps = kiln_window_taps(window), height = rank > 1 ? window->taps[rank - 2] : 1;
    double samples = (double)kiln_shape_count(&c->batch) * (double)kiln_window_count(window);
    bool suits_plugin = kiln_filter_suits_plugin(c->signal, window, c->filter);
    if (taps <= ALWAYS_WRITTEN_TAPS || (taps <= MOST_WRITTEN_TAPS && samples >= FEWEST_WRITTEN_SAMPLES)) {
        kiln_array *sum = summed(c, kiln_window_cover(c->signal, window), c->filter, (1U << rank) - 1);
        bool light = taps <= MOST_LIGHT_TAPS && samples >= FEWEST_LIGHT_SAMPLES;
        return suits_plugin && !light ? kiln_filter_with_shortcut(sum, c->signal, window, c->filter) : sum;
    }
    if (suits_plugin && !stays_lazy)
        return kiln_filter_by_plugin(c->given, window, c->filter, NULL);
    const kiln_array *cover = cover_within_limit(c), *filter = c->filter;
    bool crowded = c->batch.rank + 2 * rank > KILN_MAX_RANK;
    if (crowded) {
        cover = kiln_batch_as_one_axis(cover, c->batch, rank);
        filter = kiln_batch_as_one_axis(filter, c->batch, rank);
    }
    /* With the taps down the columns written out, neighbouring rows of results share their loads. */
    bool shares =
        height > 1 && height < taps && height <= MOST_WRITTEN_ROWS && samples >= FEWEST_SHARING_SAMPLES;
    kiln_array *sum = shares ? summed(c, kiln_as_one_operand(cover), filter, 1U << (rank - 2))
                             : summed(c, cover, filter, 0);
    return crowded ? kiln_reshape(sum, kiln_shape_in_batch(sum, c->batch, rank)) : sum;
}

static kiln_array *by_best_method(const kiln_convolution *c, const kiln_convolve_options *options)
{
    if (!c->signal || !c->filter)
        return NULL;
    bool many = kiln_window_taps(&c->window) > MOST_WRITTEN_TAPS;
    if (options->method == KILN_CONVOLVE_FFT ||
        (options->method == KILN_CONVOLVE_AUTO && many && kiln_convolution_favours_fft(c)))
        return kiln_convolution_by_fft(c);
    return directly(c, options->method == KILN_CONVOLVE_DIRECT);
}

static kiln_status size_window(kiln_convolution *c, kiln_shape filter, kiln_convolve_mode mode)
{
    kiln_window *window = &c->window;
    kiln_shape signal = kiln_shape_of(c->signal);
    for (int i = 0; i < window->rank; i++) {
        int64_t n = signal.size[signal.rank - window->rank + i],
                m = filter.size[filter.rank - window->rank + i];
        if (m == 0 || n == 0 || (mode == KILN_CONVOLVE_VALID && m > n))
            return kiln_fail(KILN_ERROR_SHAPE, "%s: a signal of shape %s and a filter of shape %s %s",
                             c->operation, kiln_shape_text(&signal).text, kiln_shape_text(&filter).text,
                             m && n ? "have no valid part; the filter must be no longer than the signal"
                                    : "must not be empty along the axes that they meet on");
        const int64_t leads[] = {m - 1, m / 2, (m - 1) / 2, 0}, counts[] = {n + m - 1, n, n, n - m + 1};
        window->taps[i] = m;
        window->lead[i] = leads[mode];
        window->count[i] = counts[mode];
    }
    kiln_shape filters = kiln_shape_leading(filter, window->rank);
    c->batch = kiln_shape_leading(signal, window->rank);
    return kiln_shape_broadcast(c->operation, &c->batch, &filters);
}

static kiln_status describe(kiln_convolution *c, kiln_shape filter, const kiln_convolve_options *options)
{
    if (!kiln_both_usable(c->operation, c->signal, c->filter) ||
        !kiln_is_choice(c->operation, "kiln_convolve_mode", options->mode, KILN_CONVOLVE_VALID) ||
        !kiln_is_choice(c->operation, "kiln_convolve_method", options->method, KILN_CONVOLVE_FFT) ||
        !kiln_is_choice(c->operation, "kiln_pad_mode", options->edge, KILN_PAD_REFLECT))
        return kiln_failure_code();
    int rank = options->dimensions ? options->dimensions : filter.rank;
    if (rank < 1 || rank > KILN_MAX_WINDOW_RANK || rank > kiln_rank(c->signal) || rank > filter.rank)
        return kiln_fail(
            KILN_ERROR_SHAPE,
            "%s: works along 1 to 3 axes that both operands have; found %d, for a signal of rank %d "
            "and a filter of rank %d",
            c->operation, rank, kiln_rank(c->signal), filter.rank);
    c->window = kiln_window_of_rank(rank, options->edge);
    return size_window(c, filter, options->mode);
}

static kiln_array *convolve(const char *operation, const kiln_array *signal, const kiln_array *filter,
                            const kiln_convolve_options *options, convolution_kind kind)
{
    kiln_convolution c = {.operation = operation, .signal = signal, .filter = filter, .given = signal};
    if (describe(&c, kiln_shape_of(filter), options) != KILN_OK)
        return NULL;
    kiln_scope *scope = kiln_scope_open();
    kiln_dtype dtype = kiln_promote(kiln_dtype_of(signal), kiln_dtype_of(filter));
    c.signal = kiln_as_type(signal, kiln_dtype_working(dtype));
    c.filter = kiln_as_type(filter, kiln_dtype_working(dtype));
    if (kind == CAUSAL)
        c.window.count[0] = kiln_length(signal, -1);
    if (kind == CORRELATION)
        c.filter = kiln_flip(kiln_is_complex(filter) ? kiln_conj(c.filter) : c.filter,
                             kiln_last_axes(c.window.rank));
    return kiln_scope_return(scope, kiln_cast(by_best_method(&c, options), dtype));
}

kiln_array *kiln_convolve_with(const kiln_array *signal, const kiln_array *filter,
                               kiln_convolve_options options)
{
    return convolve("convolve", signal, filter, &options, CONVOLUTION);
}

kiln_array *kiln_correlate_with(const kiln_array *signal, const kiln_array *filter,
                                kiln_convolve_options options)
{
    return convolve("correlate", signal, filter, &options, CORRELATION);
}

kiln_array *kiln_convolve(const kiln_array *signal, const kiln_array *filter, kiln_convolve_mode mode)
{
    return kiln_convolve_with(signal, filter, (kiln_convolve_options){.mode = mode});
}

kiln_array *kiln_correlate(const kiln_array *signal, const kiln_array *filter, kiln_convolve_mode mode)
{
    return kiln_correlate_with(signal, filter, (kiln_convolve_options){.mode = mode});
}

/* `whole` describes all passes together. A small signal is padded once for all of them. */
static kiln_array *separately(kiln_convolution *whole, const kiln_array *const *filters,
                              kiln_convolve_options options)
{
    const kiln_window *window = &whole->window;
    const kiln_array *signal = whole->signal;
    if (options.method == KILN_CONVOLVE_AUTO && kiln_filter_suits_plugin(signal, window, filters[0])) {
        const kiln_array *down = kiln_as_type(filters[0], kiln_dtype_of(signal));
        const kiln_array *across = kiln_as_type(filters[1], kiln_dtype_of(signal));
        return down && across ? kiln_filter_by_plugin(whole->given, window, down, across) : NULL;
    }
    bool brief = window->rank > 1 && options.method != KILN_CONVOLVE_FFT && kiln_size(signal) > 0 &&
                 kiln_size(signal) < FEWEST_WRITTEN_SAMPLES;
    for (int i = 0; i < window->rank; i++)
        brief &= window->taps[i] <= MOST_WRITTEN_TAPS;
    if (brief) {
        signal = kiln_window_stored_cover(signal, window);
        options = (kiln_convolve_options){KILN_CONVOLVE_VALID, KILN_CONVOLVE_DIRECT, KILN_PAD_ZERO, 0};
    }
    kiln_array *result = NULL;
    for (int i = 0; i < window->rank; i++) {
        kiln_array *filter =
            kiln_reshape(filters[i], kiln_shape_from(window->rank - i, (const int64_t[]){-1, 1, 1}));
        result = convolve(whole->operation, i ? result : signal, filter, &options, CONVOLUTION);
    }
    return result;
}

kiln_array *kiln_convolve_separable(const kiln_array *signal, size_t count, const kiln_array *const *filters,
                                    kiln_convolve_options options)
{
    static const char operation[] = "convolve_separable";
    if (!filters || count < 1 || count > KILN_MAX_WINDOW_RANK)
        return KILN_REFUSE(KILN_ERROR_ARGUMENT, "%s: takes 1 to 3 filters; found %zu", operation,
                           filters ? count : 0);
    kiln_dtype dtype = kiln_dtype_of(signal);
    kiln_shape taps = {0};
    for (size_t i = 0; i < count; i++) {
        if (!kiln_both_usable(operation, signal, filters[i]))
            return NULL;
        if (kiln_rank(filters[i]) != 1)
            return KILN_REFUSE(KILN_ERROR_SHAPE, "%s: each filter has one axis, but number %zu has %d",
                               operation, i, kiln_rank(filters[i]));
        dtype = kiln_promote(dtype, kiln_dtype_of(filters[i]));
        taps = kiln_shape_with(taps, kiln_size(filters[i]));
    }
    kiln_convolution whole = {operation, signal, .filter = filters[0], .given = signal};
    options.dimensions = 0;
    if (describe(&whole, taps, &options) != KILN_OK)
        return NULL;
    kiln_scope *scope = kiln_scope_open();
    whole.signal = kiln_as_type(signal, kiln_dtype_working(dtype));
    return kiln_scope_return(scope,
                             kiln_cast(whole.signal ? separately(&whole, filters, options) : NULL, dtype));
}

kiln_array *kiln_fir(const kiln_array *b, const kiln_array *x)
{
    /* A filter with a NaN, or a signal that spans many magnitudes, must not spoil earlier samples. */
    kiln_convolve_options options = {.method = KILN_CONVOLVE_DIRECT, .dimensions = 1};
    return convolve("fir", x, b, &options, CAUSAL);
}
