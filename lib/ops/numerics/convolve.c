/* Convolution and correlation: as a sum over windows, which fuses, or through the FFT. */
#include "ops/numerics/convolution.h"
#include "ops/numerics/pieces.h"
#include "ops/subscript.h"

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
    /* Two passes keep the signal, what lies between them and the result in the cache, and one to spare. */
    PIECE_COPIES = 4,
    /* Pieces overlap by a filter, so each is many filters high. */
    FILTERS_PER_PIECE = 8
};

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
    for (int64_t term = 0; term < terms; term++)
        sum = with_product(c->operation, sum, term == 0, term_of(samples, &c->window, written, term, false),
                           term_of(weights, &c->window, written, term, true));
    return loops.count ? kiln_sum(kiln_result(sum), loops) : kiln_result(sum);
}

static kiln_array *directly(const kiln_convolution *c)
{
    const kiln_window *window = &c->window;
    int rank = window->rank;
    int64_t taps = kiln_window_taps(window), height = rank > 1 ? window->taps[rank - 2] : 1;
    double samples = (double)kiln_shape_count(&c->batch) * (double)kiln_window_count(window);
    if (taps <= ALWAYS_WRITTEN_TAPS || (taps <= MOST_WRITTEN_TAPS && samples >= FEWEST_WRITTEN_SAMPLES))
        return summed(c, kiln_window_cover(c->signal, window), c->filter, (1U << rank) - 1);
    /* So many taps repay a padded copy, which spares each of them the test for an edge. */
    const kiln_array *cover = kiln_window_stored_cover(c->signal, window), *filter = c->filter;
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
                            const kiln_convolve_options *options, bool correlating)
{
    kiln_convolution c = {.operation = operation, .signal = signal, .filter = filter};
    if (describe(&c, kiln_shape_of(filter), options) != KILN_OK)
        return NULL;
    kiln_scope *scope = kiln_scope_open();
    kiln_dtype dtype = kiln_promote(kiln_dtype_of(signal), kiln_dtype_of(filter));
    c.signal = kiln_as_type(signal, kiln_dtype_working(dtype));
    c.filter = kiln_as_type(filter, kiln_dtype_working(dtype));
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

typedef struct separable {
    kiln_convolution whole;
    const kiln_array *const *filters;
    const kiln_array *result;
} separable;

static kiln_array *in_passes(const separable *s, const kiln_array *signal,
                             const kiln_convolve_options *options)
{
    kiln_array *result = NULL;
    for (int i = 0, count = s->whole.window.rank; i < count; i++) {
        kiln_array *filter =
            kiln_reshape(s->filters[i], kiln_shape_from(count - i, (const int64_t[]){-1, 1, 1}));
        result = convolve(s->whole.operation, i ? result : signal, filter, options, false);
    }
    return result;
}

static const kiln_convolve_options UNPADDED = {KILN_CONVOLVE_VALID, KILN_CONVOLVE_DIRECT, KILN_PAD_ZERO, 0};

static kiln_status separate_piece(void *context, const kiln_box *box)
{
    const separable *s = context;
    kiln_box reach = *box;
    for (int i = 0, axis = s->whole.batch.rank; i < s->whole.window.rank; i++, axis++) {
        reach.first[axis] -= s->whole.window.lead[i];
        reach.shape.size[axis] += s->whole.window.taps[i] - 1;
    }
    kiln_array *cover = kiln_reframe(s->whole.signal, reach.first, reach.shape, s->whole.window.edge);
    return kiln_fill(kiln_box_of(s->result, box), in_passes(s, cover, &UNPADDED));
}

/* A small signal is padded once for all passes. On a processor a large one goes through them a piece at a
 * time, so that what lies between them stays in the cache. */
static kiln_array *separately(separable *s, const kiln_convolve_options *options)
{
    const kiln_window *window = &s->whole.window;
    const kiln_array *signal = s->whole.signal;
    kiln_pieces pieces = {kiln_device_of(signal), s->whole.batch, 0, 2 * kiln_bytes_of(signal)};
    bool brief = window->rank > 1 && options->method != KILN_CONVOLVE_FFT && kiln_size(signal) > 0;
    for (int i = 0; i < window->rank; i++) {
        pieces.space = kiln_shape_with(pieces.space, window->count[i]);
        brief &= window->taps[i] <= MOST_WRITTEN_TAPS;
    }
    if (brief && kiln_size(signal) < FEWEST_WRITTEN_SAMPLES)
        return in_passes(s, kiln_window_stored_cover(signal, window), &UNPADDED);
    pieces.bytes_each = PIECE_COPIES * (double)kiln_dtype_size(kiln_dtype_of(signal));
    if (!brief || window->rank != 2 || options->method != KILN_CONVOLVE_AUTO ||
        !pieces.device->info.host_memory ||
        kiln_bytes_of(signal) < (double)pieces.device->info.cache_bytes / PIECE_COPIES ||
        kiln_piece_shape(&pieces).size[pieces.space.rank - 2] < FILTERS_PER_PIECE * window->taps[0])
        return in_passes(s, signal, options);
    kiln_array *result = kiln_blank_beside(signal, kiln_dtype_of(signal), pieces.space);
    s->result = result;
    return result && kiln_in_pieces(&pieces, separate_piece, s) == KILN_OK ? result : NULL;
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
    separable s = {{operation, signal, filters[0], .batch = {0}}, filters, NULL};
    options.dimensions = 0;
    if (describe(&s.whole, taps, &options) != KILN_OK)
        return NULL;
    kiln_scope *scope = kiln_scope_open();
    s.whole.signal = kiln_as_type(signal, kiln_dtype_working(dtype));
    return kiln_scope_return(scope, kiln_cast(s.whole.signal ? separately(&s, &options) : NULL, dtype));
}

kiln_array *kiln_fir(const kiln_array *b, const kiln_array *x)
{
    /* A filter with a NaN, or a signal that spans many magnitudes, must not spoil earlier samples. */
    kiln_convolve_options options = {.method = KILN_CONVOLVE_DIRECT, .dimensions = 1};
    kiln_scope *scope = kiln_scope_open();
    kiln_array *full = convolve("fir", x, b, &options, false);
    return kiln_scope_return(scope, full ? kiln_range_along(full, -1, 0, kiln_length(x, -1)) : NULL);
}
