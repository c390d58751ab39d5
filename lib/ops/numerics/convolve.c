/* Convolution and correlation: as a sum over windows, which fuses, or through the FFT. */
#include "ops/numerics/convolution.h"

enum {
    /* Up to this many taps are written out, which keeps the sum in a register; more are a loop, so that the
     * graph and the kernel stay small. */
    MOST_WRITTEN_TAPS = 49,
    /* On a small signal the graph of more than a few taps takes longer to build than the loop takes to run.
     */
    ALWAYS_WRITTEN_TAPS = 5,
    FEWEST_WRITTEN_SAMPLES = 1 << 15
};

static kiln_array *written_out(const kiln_array *cover, const kiln_array *weights, const kiln_window *window)
{
    kiln_window single = *window;
    for (int i = 0; i < window->rank; i++)
        single.count[i] = 1;
    bool floats = kiln_dtype_is(kiln_dtype_of(cover), KILN_CLASS_FLOAT);
    kiln_array *sum = NULL;
    for (int64_t tap = 0; tap < kiln_window_taps(window); tap++) {
        kiln_array *sample = kiln_window_tap(cover, window, tap);
        kiln_array *weight = kiln_window_tap(weights, &single, tap);
        if (tap == 0)
            sum = kiln_mul(sample, weight);
        else
            sum = floats ? kiln_fma(sample, weight, sum) : kiln_add(sum, kiln_mul(sample, weight));
    }
    return sum;
}

static kiln_array *looped(const kiln_convolution *c, const kiln_array *cover, const kiln_array *weights)
{
    int rank = c->window.rank;
    bool crowded = c->batch.rank + 2 * rank > KILN_MAX_RANK;
    if (crowded) {
        cover = kiln_batch_as_one_axis(cover, c->batch, rank);
        weights = kiln_batch_as_one_axis(weights, c->batch, rank);
    }
    kiln_axes taps = kiln_last_axes(rank);
    for (int i = 0; i < rank; i++) {
        weights = kiln_expand_dims(weights, -1);
        taps.axis[i] -= rank;
    }
    kiln_array *sum = kiln_sum(kiln_mul(kiln_window_unfold(c->operation, cover, &c->window), weights), taps);
    return crowded ? kiln_reshape(sum, kiln_shape_in_batch(sum, c->batch, rank)) : sum;
}

static kiln_array *directly(const kiln_convolution *c)
{
    kiln_array *weights = kiln_flip(c->filter, kiln_last_axes(c->window.rank));
    kiln_array *cover = kiln_window_cover(c->signal, &c->window);
    int64_t taps = kiln_window_taps(&c->window);
    if (taps <= ALWAYS_WRITTEN_TAPS ||
        (taps <= MOST_WRITTEN_TAPS && kiln_size(cover) >= FEWEST_WRITTEN_SAMPLES))
        return written_out(cover, weights, &c->window);
    /* So many taps repay a padded copy, which spares each of them the test for an edge. */
    return looped(c, kiln_stored(cover), weights);
}

static kiln_status size_window(kiln_convolution *c, kiln_convolve_mode mode)
{
    kiln_window *window = &c->window;
    kiln_shape signal = kiln_shape_of(c->signal), filter = kiln_shape_of(c->filter);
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

static kiln_status describe(kiln_convolution *c, const kiln_convolve_options *options)
{
    if (!kiln_both_usable(c->operation, c->signal, c->filter) ||
        !kiln_is_choice(c->operation, "kiln_convolve_mode", options->mode, KILN_CONVOLVE_VALID) ||
        !kiln_is_choice(c->operation, "kiln_convolve_method", options->method, KILN_CONVOLVE_FFT) ||
        !kiln_is_choice(c->operation, "kiln_pad_mode", options->edge, KILN_PAD_REFLECT))
        return kiln_failure_code();
    int rank = options->dimensions ? options->dimensions : kiln_rank(c->filter);
    if (rank < 1 || rank > KILN_MAX_WINDOW_RANK || rank > kiln_rank(c->signal) || rank > kiln_rank(c->filter))
        return kiln_fail(
            KILN_ERROR_SHAPE,
            "%s: works along 1 to 3 axes that both operands have; found %d, for a signal of rank %d "
            "and a filter of rank %d",
            c->operation, rank, kiln_rank(c->signal), kiln_rank(c->filter));
    c->window = kiln_window_of_rank(rank, options->edge);
    return size_window(c, options->mode);
}

static kiln_array *convolve(const char *operation, const kiln_array *signal, const kiln_array *filter,
                            const kiln_convolve_options *options, bool correlating)
{
    kiln_convolution c = {.operation = operation, .signal = signal, .filter = filter};
    if (describe(&c, options) != KILN_OK)
        return NULL;
    kiln_scope *scope = kiln_scope_open();
    kiln_dtype dtype = kiln_promote(kiln_dtype_of(signal), kiln_dtype_of(filter));
    c.signal = kiln_cast(signal, kiln_dtype_working(dtype));
    c.filter = kiln_cast(filter, kiln_dtype_working(dtype));
    if (correlating)
        c.filter = kiln_flip(kiln_is_complex(filter) ? kiln_conj(c.filter) : c.filter,
                             kiln_last_axes(c.window.rank));
    bool transformed =
        c.signal && c.filter &&
        (options->method == KILN_CONVOLVE_AUTO
             ? kiln_window_taps(&c.window) > MOST_WRITTEN_TAPS && kiln_convolution_favours_fft(&c)
             : options->method == KILN_CONVOLVE_FFT);
    return kiln_scope_return(scope,
                             kiln_cast(transformed ? kiln_convolution_by_fft(&c) : directly(&c), dtype));
}

kiln_array *kiln_convolve_with(const kiln_array *signal, const kiln_array *filter,
                               kiln_convolve_options options)
{
    return convolve("convolve", signal, filter, &options, false);
}

kiln_array *kiln_correlate_with(const kiln_array *signal, const kiln_array *filter,
                                kiln_convolve_options options)
{
    return convolve("correlate", signal, filter, &options, true);
}

kiln_array *kiln_convolve(const kiln_array *signal, const kiln_array *filter, kiln_convolve_mode mode)
{
    return kiln_convolve_with(signal, filter, (kiln_convolve_options){.mode = mode});
}

kiln_array *kiln_correlate(const kiln_array *signal, const kiln_array *filter, kiln_convolve_mode mode)
{
    return kiln_correlate_with(signal, filter, (kiln_convolve_options){.mode = mode});
}

kiln_array *kiln_convolve_separable(const kiln_array *signal, size_t count, const kiln_array *const *filters,
                                    kiln_convolve_options options)
{
    static const char operation[] = "convolve_separable";
    if (!filters || count < 1 || count > KILN_MAX_WINDOW_RANK)
        return KILN_REFUSE(KILN_ERROR_ARGUMENT, "%s: takes 1 to 3 filters; found %zu", operation,
                           filters ? count : 0);
    kiln_dtype dtype = kiln_dtype_of(signal);
    for (size_t i = 0; i < count; i++) {
        if (!kiln_both_usable(operation, signal, filters[i]))
            return NULL;
        if (kiln_rank(filters[i]) != 1)
            return KILN_REFUSE(KILN_ERROR_SHAPE, "%s: each filter has one axis, but number %zu has %d",
                               operation, i, kiln_rank(filters[i]));
        dtype = kiln_promote(dtype, kiln_dtype_of(filters[i]));
    }
    kiln_scope *scope = kiln_scope_open();
    kiln_array *result = kiln_cast(signal, kiln_dtype_working(dtype));
    options.dimensions = 0;
    for (size_t i = 0; i < count; i++) {
        kiln_array *filter =
            kiln_reshape(filters[i], kiln_shape_from((int)(count - i), (const int64_t[]){-1, 1, 1}));
        result = convolve(operation, result, filter, &options, false);
    }
    return kiln_scope_return(scope, kiln_cast(result, dtype));
}

kiln_array *kiln_fir(const kiln_array *b, const kiln_array *x)
{
    /* A filter with a NaN, or a signal that spans many magnitudes, must not spoil earlier samples. */
    kiln_convolve_options options = {.method = KILN_CONVOLVE_DIRECT, .dimensions = 1};
    kiln_scope *scope = kiln_scope_open();
    kiln_array *full = convolve("fir", x, b, &options, false);
    return kiln_scope_return(scope, full ? kiln_range_along(full, -1, 0, kiln_length(x, -1)) : NULL);
}
