/* The median filter. A small window goes through a network of minima and maxima, which fuses and runs in
 * vectors. The windows of a large one are sorted, a piece at a time; along one axis, neighbours share most of
 * that work. A plugin's filter may take either kind. */
#include "kernel/counting.h"
#include "kernel/products.h"
#include "ops/combining.h"
#include "ops/numerics/filter_job.h"
#include "ops/numerics/network.h"
#include "ops/numerics/pieces.h"

enum {
    /* Fewer are sorted sooner than such a network is built. */
    LEAST_NETWORK_ELEMENTS = 1024,
    /* Neighbours that share a sort: this part of the window's length, or as many as leave work for the
       network. */
    GROUP_DIVISOR = 8,
    LEAST_GROUP = KILN_MOST_NETWORK_TAPS / 2,
    /* A signal with fewer elements than this has smaller groups, which keeps the graph small. */
    FEWEST_GROUPED_ELEMENTS = 2500,
    /* To the same end, one with fewer than this is padded by a copy. */
    FEWEST_LAZY_ELEMENTS = 1 << 15,
    /* So is any for a larger window, whose network would take seconds to compile again for each border. */
    MOST_LAZY_TAPS = 12,
    /* A plugin slides windows in order down the columns, at a cost that grows with their taps times their
     * width. For each of its lanes, that beats a sort up to this width, and the groups up to this length. */
    MOST_SLID_WIDTH = 2,
    MOST_SLID_LENGTH = 32,
    /* A signal is cut into columns of so many windows, since each must fill one first. */
    WINDOWS_PER_COLUMN = 4,
    /* Elements that a result takes on its way through the groups, or the columns. */
    GROUP_SCRATCH = 24,
    COLUMN_SCRATCH = 5
};

/* Sorts each row, and takes its places from `first` up to `end`, or NaN if it has one. */
static kiln_array *ranked(const kiln_array *rows, int64_t first, int64_t end)
{
    kiln_array *sorted = kiln_sort_places(rows, first, end),
               *places = kiln_range_along(sorted, -1, first, end);
    if (!sorted || !kiln_dtype_is(kiln_dtype_of(sorted), KILN_CLASS_FLOAT))
        return places;
    kiln_array *last = kiln_slice(sorted, KILN_INDEX(KILN_ELLIPSIS, KILN_FROM(-1)));
    return kiln_where(kiln_isnan(last), last, places);
}

/* The cover has one axis of batch. */
static kiln_array *by_sorting(const kiln_array *cover, const kiln_window *window)
{
    kiln_array *windows = kiln_window_unfold("median_filter", cover, window);
    for (int i = 0; i < window->rank; i++)
        windows = kiln_move_axis(windows, 1, -1);
    int64_t taps = kiln_window_taps(window);
    kiln_shape shape = kiln_shape_leading(kiln_shape_of(windows), window->rank);
    kiln_array *rows = kiln_reshape(kiln_contiguous(windows), kiln_shape_with(shape, taps));
    return kiln_reshape(ranked(rows, taps / 2, taps / 2 + 1), shape);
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
static kiln_array *by_groups(const kiln_array *rows, int64_t taps)
{
    if (!rows)
        return NULL;
    kiln_window window = kiln_window_of_rank(1, KILN_PAD_ZERO);
    window.taps[0] = taps;
    window.count[0] = kiln_length(rows, 1) - taps + 1;
    if (taps <= KILN_MOST_NETWORK_TAPS)
        return kiln_stored(kiln_size(rows) < LEAST_NETWORK_ELEMENTS ? by_sorting(rows, &window)
                                                                    : kiln_median_by_network(rows, &window));
    int64_t height = kiln_length(rows, 0), group = kiln_larger(taps / GROUP_DIVISOR, LEAST_GROUP) /
                                                   (kiln_size(rows) < FEWEST_GROUPED_ELEMENTS ? 2 : 1);
    int64_t count = kiln_divide_up(window.count[0], group);
    kiln_scope *scope = kiln_scope_open();
    rows = kiln_stored(kiln_range_along(rows, 1, 0, count * group + taps - 1));
    const kiln_array *parts[] = {
        runs_of(rows, 0, group - 1, count, group),
        ranked(runs_of(rows, group - 1, taps - group + 1, count, group), taps / 2 - group + 1, taps / 2 + 1),
        runs_of(rows, taps, group - 1, count, group)};
    kiln_array *shorter = kiln_scope_return(scope, kiln_contiguous(kiln_concatenate(3, parts, -1)));
    kiln_array *medians =
        by_groups(kiln_reshape(shorter, KILN_SHAPE(height * count, 3 * group - 2)), 2 * group - 1);
    return kiln_range_along(kiln_reshape(medians, KILN_SHAPE(height, count * group)), 1, 0, window.count[0]);
}

static int64_t lanes_for(const kiln_array *array)
{
    return kiln_device_of(array)->info.vector_bytes / (int64_t)kiln_dtype_size(kiln_dtype_of(array));
}

/* The same medians by the plugin, with stretches of the rows as the columns of an image. */
static kiln_array *by_columns(const kiln_array *rows, int64_t taps)
{
    int64_t height = kiln_length(rows, 0), results = kiln_length(rows, 1) - taps + 1;
    int64_t count = kiln_larger(kiln_divide_up(results, WINDOWS_PER_COLUMN * taps),
                                kiln_divide_up(lanes_for(rows), height));
    kiln_window window = kiln_window_of_rank(2, KILN_PAD_ZERO);
    int64_t each = window.count[0] = kiln_larger(kiln_divide_up(results, count), KILN_FILTER_LEAST_ROWS);
    window.taps[0] = taps;
    window.taps[1] = 1;
    window.count[1] = height * count;
    kiln_array *columns =
        kiln_contiguous(kiln_move_axis(runs_of(rows, 0, each + taps - 1, count, each), -1, 0));
    columns = kiln_reshape(columns, KILN_SHAPE(each + taps - 1, height * count));
    kiln_array *medians = columns ? kiln_filter_by_plugin(columns, &window, NULL, NULL) : NULL;
    return kiln_range_along(kiln_reshape(kiln_transpose(medians), KILN_SHAPE(height, count * each)), 1, 0,
                            results);
}

static const kiln_array *comparable(const kiln_array *array)
{
    kiln_dtype dtype = kiln_dtype_of(array);
    return kiln_as_type(array, dtype == KILN_BOOL ? KILN_U8 : kiln_dtype_working(dtype));
}

typedef struct filtering {
    const kiln_window *window;
    const kiln_array *cover, *result; /* with their batch as one axis */
    bool slides;                      /* along one axis, by the plugin */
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
    const kiln_array *part = comparable(kiln_box_of(f->cover, &reach));
    if (kiln_eval(part) != KILN_OK)
        return kiln_failure_code();
    int64_t taps = window.taps[0];
    return kiln_fill(kiln_box_of(f->result, box), window.rank > 1 ? by_sorting(part, &window)
                                                  : f->slides     ? by_columns(part, taps)
                                                                  : by_groups(part, taps));
}

static kiln_array *in_pieces(const kiln_array *array, const kiln_window *window)
{
    kiln_array *cover = kiln_window_cover(array, window);
    kiln_shape shape = kiln_shape_of(array);
    int64_t taps = kiln_window_taps(window);
    kiln_shape batch = kiln_shape_leading(shape, window->rank);
    kiln_array *result = kiln_blank_beside(cover, kiln_dtype_of(cover), shape);
    filtering f = {window, kiln_batch_as_one_axis(cover, batch, window->rank),
                   kiln_batch_as_one_axis(result, batch, window->rank), false};
    if (!f.cover || !f.result)
        return NULL;
    const kiln_array *numbers = comparable(array);
    f.slides = window->rank == 1 && kiln_plugin_takes_medians(numbers, taps) &&
               taps <= MOST_SLID_LENGTH * lanes_for(numbers);
    double elements = f.slides            ? COLUMN_SCRATCH * (1 + (double)taps / (double)window->count[0])
                      : window->rank == 1 ? GROUP_SCRATCH
                                          : 2 * (double)taps;
    kiln_pieces pieces = {.device = kiln_device_of(cover),
                          .space = kiln_shape_of(f.result),
                          .bytes_each = elements * (double)kiln_dtype_size(kiln_dtype_of(cover)),
                          .operand_bytes = kiln_bytes_of(result)};
    return kiln_in_pieces(&pieces, filter_piece, &f) == KILN_OK ? result : NULL;
}

static kiln_array *filter(const kiln_array *array, const kiln_window *window)
{
    kiln_dtype dtype = kiln_dtype_of(array);
    if (kiln_window_taps(window) > KILN_MOST_NETWORK_TAPS)
        return kiln_filter_suits_plugin(array, window, NULL) &&
                       window->taps[1] <= MOST_SLID_WIDTH * lanes_for(array)
                   ? kiln_filter_by_plugin(array, window, NULL, NULL)
                   : in_pieces(array, window);
    const kiln_array *numbers = comparable(array);
    if (!numbers)
        return NULL;
    bool copies = kiln_size(array) < FEWEST_LAZY_ELEMENTS || kiln_window_taps(window) > MOST_LAZY_TAPS;
    bool suits_plugin = kiln_filter_suits_plugin(numbers, window, NULL) &&
                        window->taps[0] == window->taps[1] && (window->taps[0] == 3 || window->taps[0] == 5);
    if (copies && suits_plugin)
        return kiln_cast(kiln_filter_by_plugin(numbers, window, NULL, NULL), dtype);
    kiln_array *cover = copies ? kiln_as_one_operand(kiln_window_stored_cover(numbers, window))
                               : kiln_window_cover(numbers, window);
    kiln_array *medians = kiln_median_by_network(cover, window);
    /* Between zeros of both signs, the two ways could choose differently. */
    if (suits_plugin && !kiln_dtype_is(dtype, KILN_CLASS_FLOAT))
        medians = kiln_filter_with_shortcut(medians, numbers, window, NULL);
    return kiln_cast(medians, dtype);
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
