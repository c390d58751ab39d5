/* Convolution through the FFT. A long signal goes in overlapping blocks, and a convolution whose spectra
 * would outgrow its operands goes in portions. */
#include "ops/numerics/convolution.h"
#include "ops/numerics/filter_job.h"
#include "ops/numerics/fourier.h"
#include "ops/numerics/pieces.h"

#include <math.h>

enum {
    /* Three transforms of n points cost as much as this many times n log2 n direct products, plus their
     * set-up. */
    PRODUCTS_PER_BUTTERFLY = 12,
    PRODUCTS_PER_SET_UP = 1 << 19,
    /* The same for the products of a plugin's filter. */
    JOB_PRODUCTS_PER_BUTTERFLY = 15,
    JOB_PRODUCTS_PER_SET_UP = 1 << 23,
    /* A long signal is transformed in blocks, which stay in the cache and fill vectors and threads. They
     * overlap by the filter, so each is several filters long. */
    PRODUCTS_PER_BLOCK_BUTTERFLY = 5,
    FILTERS_PER_BLOCK = 4,
    SHORTEST_BLOCK = 1024,
    FEWEST_BLOCKS = 8,
    /* The padded signal and its spectrum, the filter's, their product, the library's scratch, and what the
     * pool rounds them up by. */
    COPIES_OF_SIGNAL = 6,
    /* Those of them that a block has at once. */
    COPIES_OF_BLOCK = 4
};

/* Where the wanted part starts in the full convolution. Other edges than zeros are padded in first. */
static int64_t first_wanted(const kiln_window *window, int i)
{
    return window->taps[i] - 1 - (window->edge == KILN_PAD_ZERO ? window->lead[i] : 0);
}

/* Real transforms are fastest at even lengths. */
static int64_t fast_length(int64_t least)
{
    return least > 1 ? 2 * kiln_fft_fast_length((least + 1) / 2) : 1;
}

/* Lengths at which what wraps round misses the wanted part. */
static kiln_shape circular_lengths(const kiln_convolution *c)
{
    const kiln_window *window = &c->window;
    kiln_shape lengths = {.rank = window->rank};
    for (int i = 0; i < window->rank; i++) {
        int64_t least = first_wanted(window, i) + window->count[i];
        if (window->edge == KILN_PAD_ZERO)
            least = kiln_larger(least, kiln_length(c->signal, i - window->rank) + window->lead[i]);
        lengths.size[i] = fast_length(least);
    }
    return lengths;
}

static double product_of(const kiln_shape *shape)
{
    double product = 1;
    for (int i = 0; i < shape->rank; i++)
        product *= (double)shape->size[i];
    return product;
}

static kiln_dtype type_of(const kiln_convolution *c)
{
    return kiln_dtype_computed(kiln_dtype_of(c->signal));
}

static kiln_array *spectrum_of(const kiln_array *x, kiln_shape lengths, kiln_fft_scaling scaling)
{
    return kiln_fourier(x, kiln_is_complex(x) ? KILN_FFT_FORWARD : KILN_FFT_REAL_FORWARD,
                        kiln_last_axes(lengths.rank), lengths, scaling);
}

/* `response` is the filter's averaged spectrum, or NULL to have it made. */
static kiln_array *at_once(const kiln_convolution *c, kiln_shape lengths, const kiln_array *response)
{
    const kiln_window *window = &c->window;
    kiln_axes axes = kiln_last_axes(window->rank);
    kiln_scope *outer = kiln_scope_open(), *scope = kiln_scope_open();
    kiln_array *spectrum =
        spectrum_of(window->edge == KILN_PAD_ZERO ? c->signal : kiln_window_cover(c->signal, window), lengths,
                    KILN_FFT_UNSCALED);
    if (spectrum && !response)
        response = spectrum_of(c->filter, lengths, KILN_FFT_AVERAGED);
    kiln_array *result = kiln_fourier(kiln_scope_return(scope, kiln_mul(spectrum, response)),
                                      kiln_is_complex(c->signal) ? KILN_FFT_INVERSE : KILN_FFT_REAL_INVERSE,
                                      axes, lengths, KILN_FFT_UNSCALED);
    for (int i = 0; i < window->rank; i++)
        result = kiln_range_along(result, axes.axis[i], first_wanted(window, i),
                                  first_wanted(window, i) + window->count[i]);
    return kiln_scope_return(outer, result);
}

/* 0 if the signal is better transformed whole. */
static int64_t block_length(const kiln_convolution *c)
{
    int64_t length = SHORTEST_BLOCK, taps = c->window.taps[0], longest = c->window.count[0] / FEWEST_BLOCKS;
    while (length / FILTERS_PER_BLOCK < taps && length <= longest)
        length *= 2;
    return c->window.rank == 1 && c->batch.rank + 2 <= KILN_MAX_RANK && length <= longest ? length : 0;
}

/* The part of an operand that serves a box of the batch, which is the box's first `rank` axes. `own` of the
 * operand's axes are no batch. */
static kiln_array *serving(const kiln_array *operand, int own, const kiln_box *box, int rank)
{
    kiln_box part = {.shape = kiln_shape_of(operand)};
    for (int axis = part.shape.rank - own - 1, i = rank - 1; axis >= 0; axis--, i--)
        if (part.shape.size[axis] != 1) {
            part.first[axis] = box->first[i];
            part.shape.size[axis] = box->shape.size[i];
        }
    return kiln_box_of(operand, &part);
}

/* Overlap-save: the valid parts of the blocks follow one another. */
typedef struct blocks {
    const kiln_convolution *whole;
    kiln_window window; /* whose taps are a block */
    kiln_array *response, *result;
} blocks;

static kiln_status convolve_blocks(void *context, const kiln_box *box)
{
    const blocks *b = context;
    int rank = b->whole->batch.rank;
    kiln_window some = b->window;
    some.lead[0] -= box->first[rank] * some.stride[0];
    some.count[0] = box->shape.size[rank];
    kiln_array *cover = kiln_cast(kiln_window_cover(serving(b->whole->given, 1, box, rank), &some),
                                  kiln_dtype_of(b->whole->signal));
    kiln_convolution each = {b->whole->operation, .window = kiln_window_of_rank(1, KILN_PAD_ZERO)};
    each.signal = kiln_swap_axes(kiln_window_unfold(each.operation, cover, &some), -1, -2);
    each.window.taps[0] = b->whole->window.taps[0];
    each.window.count[0] = some.stride[0];
    kiln_array *response = serving(b->response, 2, box, rank);
    kiln_box place = {.shape = kiln_shape_with(box->shape, some.stride[0])};
    for (int axis = 0; axis <= rank; axis++)
        place.first[axis] = box->first[axis];
    return kiln_fill(kiln_box_of(b->result, &place),
                     each.signal && response ? at_once(&each, KILN_SHAPE(some.taps[0]), response) : NULL);
}

static kiln_array *in_blocks(const kiln_convolution *c, int64_t length, double operand_bytes)
{
    blocks b = {c, c->window, NULL, NULL};
    b.window.taps[0] = length;
    b.window.stride[0] = length - c->window.taps[0] + 1;
    int64_t count = kiln_divide_up(c->window.count[0], b.window.stride[0]);
    kiln_pieces pieces = {kiln_device_of(c->signal), kiln_shape_with(c->batch, count),
                          COPIES_OF_BLOCK * (double)length * (double)kiln_dtype_size(type_of(c)),
                          operand_bytes};
    b.response = spectrum_of(kiln_expand_dims(c->filter, -2), KILN_SHAPE(length), KILN_FFT_AVERAGED);
    b.result = kiln_blank_beside(b.response, type_of(c), kiln_shape_with(pieces.space, b.window.stride[0]));
    if (!b.result || kiln_in_pieces(&pieces, convolve_blocks, &b) != KILN_OK)
        return NULL;
    return kiln_range_along(kiln_reshape(b.result, kiln_shape_with(c->batch, count * b.window.stride[0])), -1,
                            0, c->window.count[0]);
}

static double scratch_bytes(const kiln_convolution *c, kiln_shape lengths, double batches)
{
    lengths.size[lengths.rank - 1] += kiln_is_complex(c->signal) ? 0 : 2;
    return COPIES_OF_SIGNAL * batches * product_of(&lengths) * (double)kiln_dtype_size(type_of(c));
}

/* Each box of the taps adds its share to each box of the results. All take transforms of the same lengths. */
typedef struct portions {
    const kiln_convolution *whole;
    kiln_shape most_results, most_taps, lengths;
    const kiln_array *result;
    /* For the present box of taps; its response is NULL if the filters differ along the batch. */
    kiln_convolution share;
    const kiln_array *response;
    bool adds;
} portions;

/* The batch is halved first, and then the longest side of the results or of the taps. */
static int64_t *side_to_halve(portions *p)
{
    int batch = p->whole->batch.rank;
    for (int axis = 0; axis < batch; axis++)
        if (p->most_results.size[axis] > 1)
            return &p->most_results.size[axis];
    int64_t *longest = &p->most_results.size[batch];
    for (int i = 0; i < p->most_taps.rank; i++) {
        longest = p->most_results.size[batch + i] > *longest ? &p->most_results.size[batch + i] : longest;
        longest = p->most_taps.size[i] > *longest ? &p->most_taps.size[i] : longest;
    }
    return longest;
}

static void size_portions(portions *p, double room)
{
    for (p->lengths.rank = p->most_taps.rank;;) {
        kiln_shape batch = kiln_shape_leading(p->most_results, p->lengths.rank);
        for (int i = 0; i < p->lengths.rank; i++)
            p->lengths.size[i] = fast_length(p->most_results.size[batch.rank + i] + p->most_taps.size[i] - 1);
        if (scratch_bytes(p->whole, p->lengths, product_of(&batch)) <= room)
            return;
        int64_t *side = side_to_halve(p);
        *side -= *side / 2;
    }
}

static kiln_status add_to_results(void *context, const kiln_box *box)
{
    const portions *p = context;
    kiln_convolution own = p->share;
    int rank = own.window.rank, batch = own.batch.rank;
    kiln_window reach = own.window;
    own.window.edge = KILN_PAD_ZERO;
    for (int i = 0; i < rank; i++) {
        reach.lead[i] -= box->first[batch + i];
        reach.count[i] = own.window.count[i] = box->shape.size[batch + i];
        own.window.lead[i] = 0;
    }
    own.signal =
        kiln_cast(kiln_window_cover(serving(own.given, rank, box, batch), &reach), kiln_dtype_of(own.signal));
    own.filter = serving(own.filter, rank, box, batch);
    kiln_array *value = own.signal && own.filter ? at_once(&own, p->lengths, p->response) : NULL;
    kiln_array *place = kiln_box_of(p->result, box);
    return kiln_fill(place, p->adds ? kiln_stored(kiln_add(value, place)) : value);
}

static kiln_status apply_taps(void *context, const kiln_box *box)
{
    portions *p = context;
    kiln_convolution *share = &p->share;
    *share = *p->whole;
    for (int i = 0; i < box->shape.rank; i++) {
        int64_t end = box->first[i] + box->shape.size[i];
        share->filter = kiln_range_along(share->filter, i - box->shape.rank, box->first[i], end);
        share->window.lead[i] -= share->window.taps[i] - end;
        share->window.taps[i] = box->shape.size[i];
    }
    bool lone = kiln_size(share->filter) == kiln_window_taps(&share->window);
    p->response = lone ? spectrum_of(share->filter, p->lengths, KILN_FFT_AVERAGED) : NULL;
    if (!share->filter || (lone && !p->response))
        return kiln_failure_code();
    kiln_shape results = kiln_shape_of(p->result);
    kiln_status status = kiln_in_boxes(&results, p->most_results, add_to_results, p);
    p->adds = true;
    return status;
}

static kiln_array *by_transforms(const kiln_convolution *c)
{
    kiln_shape shape = c->batch, taps = kiln_shape_from(c->window.rank, c->window.taps);
    for (int i = 0; i < taps.rank; i++)
        shape = kiln_shape_with(shape, c->window.count[i]);
    if (kiln_shape_check(c->operation, &shape, type_of(c)) != KILN_OK)
        return NULL;
    double operands = kiln_bytes_of(c->given) + kiln_bytes_of(c->filter);
    double room = fmax(2 * operands, KILN_FREE_SCRATCH_BYTES);
    if (block_length(c))
        return in_blocks(c, block_length(c), operands);
    if (scratch_bytes(c, circular_lengths(c), product_of(&c->batch)) <= room)
        return at_once(c, circular_lengths(c), NULL);
    kiln_array *result = kiln_blank_beside(c->signal, type_of(c), shape);
    portions p = {c, shape, taps, .result = result};
    size_portions(&p, room);
    return result && kiln_in_boxes(&taps, p.most_taps, apply_taps, &p) == KILN_OK ? result : NULL;
}

kiln_array *kiln_convolution_by_fft(const kiln_convolution *c)
{
    kiln_array *result = by_transforms(c);
    return kiln_dtype_is(kiln_dtype_of(c->signal), KILN_CLASS_INEXACT) ? result : kiln_round(result);
}

bool kiln_convolution_favours_fft(const kiln_convolution *c)
{
    if (!kiln_dtype_is(kiln_dtype_of(c->signal), KILN_CLASS_INEXACT))
        return false;
    kiln_shape lengths = circular_lengths(c);
    double points = product_of(&lengths), batches = product_of(&c->batch);
    int64_t block = block_length(c);
    bool job = kiln_filter_suits_plugin(c->signal, &c->window, c->filter);
    double each = block ? PRODUCTS_PER_BLOCK_BUTTERFLY * log2((double)block)
                        : (job ? JOB_PRODUCTS_PER_BUTTERFLY : PRODUCTS_PER_BUTTERFLY) * log2(points);
    return batches * (double)kiln_window_count(&c->window) * (double)kiln_window_taps(&c->window) >
               batches * points * each + (job ? JOB_PRODUCTS_PER_SET_UP : PRODUCTS_PER_SET_UP) &&
           kiln_fft_is_available(kiln_device_of(c->signal));
}
