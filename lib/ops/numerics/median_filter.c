/* The median filter. A small window goes through a network of minima and maxima, which fuses and runs in
 * vectors. The windows of a large one are sorted, a piece at a time; along one axis, neighbours share most of
 * that work. */
#include "kernel/counting.h"
#include "ops/numerics/pieces.h"
#include "ops/numerics/window.h"

enum {
    /* The network for this many takes about 300 operations, which still suits one kernel. */
    MOST_NETWORK_TAPS = 32,
    /* Fewer are sorted sooner than such a network is built. */
    LEAST_NETWORK_ELEMENTS = 8192,
    /* Neighbours that share a sort: this part of the window's length, or as many as leave work for the
       network. */
    GROUP_DIVISOR = 8,
    LEAST_GROUP = MOST_NETWORK_TAPS / 2,
    /* Elements that a result takes on its way through the groups. */
    GROUP_SCRATCH = 40
};

/* Floats are filtered as integers in the same order, whose minimum takes a quarter of the work. The mapping
 * is its own inverse. Every NaN becomes the top key, and a window that holds that has it as its median. */
static kiln_array *with_negatives_reversed(const kiln_array *bits, int64_t top)
{
    return kiln_where(kiln_less(bits, 0), kiln_bitwise_xor(bits, top), bits);
}

/* Here and below, `top` is 0 for numbers that were integers from the start. */
static kiln_array *unless_nan(kiln_array *median, const kiln_array *greatest, int64_t top)
{
    return top ? kiln_where(kiln_equal(greatest, top), greatest, median) : median;
}

/* Batcher's odd-even merge sort. Comparisons that the result does not need are never evaluated. */
static kiln_array *by_network(const kiln_array *cover, const kiln_window *window, int64_t top)
{
    kiln_array *wire[MOST_NETWORK_TAPS] = {0};
    int count = (int)kiln_window_taps(window);
    for (int i = 0; i < count; i++)
        wire[i] = kiln_window_tap(cover, window, i);
    for (int run = 1; run < count; run *= 2)
        for (int gap = run; gap > 0; gap /= 2)
            for (int low = gap % run; low + gap < count; low++) {
                int high = low + gap;
                if ((low - gap % run) / gap % 2 != 0 || low / (2 * run) != high / (2 * run))
                    continue;
                kiln_array *least = kiln_minimum(wire[low], wire[high]);
                wire[high] = kiln_maximum(wire[low], wire[high]);
                wire[low] = least;
            }
    return unless_nan(wire[count / 2], wire[count - 1], top);
}

/* Sorts each row, and takes its places from `first` up to `end`. */
static kiln_array *ranked(const kiln_array *rows, int64_t first, int64_t end, int64_t top)
{
    kiln_array *sorted = kiln_sort(rows, -1, KILN_ASCENDING);
    return unless_nan(kiln_range_along(sorted, -1, first, end),
                      kiln_slice(sorted, KILN_INDEX(KILN_ELLIPSIS, KILN_FROM(-1))), top);
}

/* The cover has one axis of batch. */
static kiln_array *by_sorting(const kiln_array *cover, const kiln_window *window, int64_t top)
{
    kiln_array *windows = kiln_window_unfold("median_filter", cover, window);
    for (int i = 0; i < window->rank; i++)
        windows = kiln_move_axis(windows, 1, -1);
    int64_t taps = kiln_window_taps(window);
    kiln_shape shape = kiln_shape_leading(kiln_shape_of(windows), window->rank);
    kiln_array *rows = kiln_reshape(kiln_contiguous(windows), kiln_shape_with(shape, taps));
    return kiln_reshape(ranked(rows, taps / 2, taps / 2 + 1, top), shape);
}

/* Of each row, `count` runs of `length` that start a group apart, from `first` on: (rows, count, length). */
static kiln_array *runs_of(const kiln_array *rows, int64_t first, int64_t length, int64_t count,
                           int64_t group)
{
    kiln_window runs = kiln_window_of_rank(1, KILN_PAD_ZERO);
    runs.lead[0] = -first;
    runs.taps[0] = length;
    runs.count[0] = count;
    runs.stride[0] = group;
    return kiln_swap_axes(kiln_window_unfold("median_filter", kiln_window_cover(rows, &runs), &runs), -1, -2);
}

/* The medians of the windows that lie within each row. A group of g windows has all but g - 1 elements of
 * each in common, and only the middle g of those can be a median. With them in the place of the common part,
 * the group is a row for the same filter with 2 g - 1 taps. */
static kiln_array *by_groups(const kiln_array *rows, int64_t taps, int64_t top)
{
    if (!rows)
        return NULL;
    kiln_window window = kiln_window_of_rank(1, KILN_PAD_ZERO);
    window.taps[0] = taps;
    window.count[0] = kiln_length(rows, 1) - taps + 1;
    if (taps <= MOST_NETWORK_TAPS)
        return kiln_stored(kiln_size(rows) < LEAST_NETWORK_ELEMENTS ? by_sorting(rows, &window, top)
                                                                    : by_network(rows, &window, top));
    int64_t height = kiln_length(rows, 0), group = kiln_larger(taps / GROUP_DIVISOR, LEAST_GROUP);
    int64_t count = kiln_divide_up(window.count[0], group);
    kiln_scope *scope = kiln_scope_open();
    rows = kiln_stored(kiln_range_along(rows, 1, 0, count * group + taps - 1));
    const kiln_array *parts[] = {runs_of(rows, 0, group - 1, count, group),
                                 ranked(runs_of(rows, group - 1, taps - group + 1, count, group),
                                        taps / 2 - group + 1, taps / 2 + 1, top),
                                 runs_of(rows, taps, group - 1, count, group)};
    kiln_array *shorter = kiln_scope_return(scope, kiln_contiguous(kiln_concatenate(3, parts, -1)));
    kiln_array *medians =
        by_groups(kiln_reshape(shorter, KILN_SHAPE(height * count, 3 * group - 2)), 2 * group - 1, top);
    return kiln_range_along(kiln_reshape(medians, KILN_SHAPE(height, count * group)), 1, 0, window.count[0]);
}

typedef struct filtering {
    const kiln_window *window;
    const kiln_array *cover, *result; /* with their batch as one axis */
    int64_t top;
} filtering;

static kiln_status filter_piece(void *context, const kiln_box *box)
{
    const filtering *f = context;
    kiln_window window = *f->window;
    kiln_box reach = *box;
    for (int i = 0; i < window.rank; i++) {
        window.count[i] = box->shape.size[1 + i];
        reach.shape.size[1 + i] += window.taps[i] - 1;
    }
    kiln_array *part = kiln_box_of(f->cover, &reach);
    return kiln_fill(kiln_box_of(f->result, box), window.rank == 1 ? by_groups(part, window.taps[0], f->top)
                                                                   : by_sorting(part, &window, f->top));
}

static kiln_array *medians(const kiln_array *cover, const kiln_window *window, kiln_shape shape, int64_t top)
{
    int64_t taps = kiln_window_taps(window);
    if (taps <= MOST_NETWORK_TAPS)
        return by_network(cover, window, top);
    kiln_shape batch = kiln_shape_leading(shape, window->rank);
    kiln_array *result = kiln_blank_beside(cover, kiln_dtype_of(cover), shape);
    filtering f = {window, kiln_batch_as_one_axis(cover, batch, window->rank),
                   kiln_batch_as_one_axis(result, batch, window->rank), top};
    if (!f.cover || !f.result)
        return NULL;
    double elements = window->rank == 1 ? GROUP_SCRATCH : 2 * (double)taps;
    kiln_pieces pieces = {.device = kiln_device_of(cover),
                          .space = kiln_shape_of(f.result),
                          .bytes_each = elements * (double)kiln_dtype_size(kiln_dtype_of(cover)),
                          .operand_bytes = 2 * kiln_bytes_of(result)};
    return kiln_in_pieces(&pieces, filter_piece, &f) == KILN_OK ? result : NULL;
}

static kiln_array *filter(const kiln_array *array, const kiln_window *window)
{
    kiln_dtype dtype = kiln_dtype_of(array);
    if (!kiln_dtype_is(dtype, KILN_CLASS_FLOAT))
        return medians(kiln_contiguous(kiln_window_cover(array, window)), window, kiln_shape_of(array), 0);
    kiln_dtype whole = dtype == KILN_F16 ? KILN_I16 : dtype == KILN_F32 ? KILN_I32 : KILN_I64;
    int64_t top = (int64_t)kiln_dtypes[whole].highest;
    kiln_array *cover = kiln_window_cover(array, window);
    kiln_array *keys =
        kiln_where(kiln_isnan(cover), top, with_negatives_reversed(kiln_bitcast(cover, whole), top));
    keys = medians(kiln_stored(keys), window, kiln_shape_of(array), top);
    return kiln_bitcast(with_negatives_reversed(keys, top), dtype);
}

kiln_array *kiln_median_filter(const kiln_array *array, kiln_shape window, kiln_pad_mode edge)
{
    static const char operation[] = "median_filter";
    const kiln_node *node = kiln_handle_peek(operation, array);
    if (!node || kiln_dtype_require(operation, node->dtype, KILN_CLASS_REAL) != KILN_OK ||
        kiln_shape_check(operation, &window, node->dtype) != KILN_OK ||
        !kiln_is_choice(operation, "kiln_pad_mode", edge, KILN_PAD_REFLECT))
        return NULL;
    if (window.rank < 1 || window.rank > kiln_lesser(KILN_MAX_WINDOW_RANK, node->shape.rank) ||
        kiln_shape_count(&window) == 0)
        return KILN_REFUSE(
            KILN_ERROR_SHAPE,
            "%s: the window %s must not be empty, and must have 1 to 3 of the axes of shape %s", operation,
            kiln_shape_text(&window).text, kiln_shape_text(&node->shape).text);
    if (node->count == 0)
        return kiln_share(array);
    kiln_window sliding = kiln_window_of_rank(window.rank, edge);
    for (int i = 0; i < window.rank; i++) {
        sliding.taps[i] = window.size[i];
        sliding.lead[i] = window.size[i] / 2;
        sliding.count[i] = kiln_length(array, i - window.rank);
    }
    kiln_scope *scope = kiln_scope_open();
    return kiln_scope_return(scope, filter(array, &sliding));
}
