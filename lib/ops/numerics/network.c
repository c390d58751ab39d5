/* Lists the comparisons that find a window's median, and builds the nodes of those that it depends on. Each
 * row of a window is sorted first, which is work that the windows above and below share. */
#include "ops/numerics/network.h"

/* The rows, the columns and then the candidates each take no more than the 191 that sort all the taps. */
enum { MOST_COMPARISONS = 3 * 191 };

typedef struct network {
    int count, median;
    struct {
        uint8_t low, high; /* the wires that get the lesser and the greater */
        bool low_needed, high_needed;
    } comparisons[MOST_COMPARISONS];
} network;

/* Batcher's odd-even merge sort. */
static void sort_wires(network *n, const uint8_t *wires, int count, int step)
{
    for (int run = 1; run < count; run *= 2)
        for (int gap = run; gap > 0; gap /= 2)
            for (int first = gap < run ? gap : 0; first + gap < count; first += 2 * gap)
                for (int low = first; low < first + gap && low + gap < count; low++)
                    if ((low ^ (low + gap)) < 2 * run) {
                        n->comparisons[n->count].low = wires[low * step];
                        n->comparisons[n->count++].high = wires[(low + gap) * step];
                    }
}

/* Once rows and columns are in order, most taps have too many below or above them to be the median. */
static void list_comparisons(network *n, int height, int width)
{
    uint8_t wires[KILN_MOST_NETWORK_TAPS] = {0}, candidates[KILN_MOST_NETWORK_TAPS] = {0};
    int taps = height * width, place = taps / 2, count = 0;
    for (int tap = 0; tap < taps; tap++) {
        int row = tap / width, column = tap % width;
        wires[tap] = (uint8_t)tap;
        if ((height - row) * (width - column) > taps - taps / 2)
            place--;
        else if ((row + 1) * (column + 1) <= taps / 2 + 1)
            candidates[count++] = (uint8_t)tap;
    }
    n->count = 0;
    for (int row = 0; row < height; row++)
        sort_wires(n, wires + row * width, width, 1);
    for (int column = 0; column < width; column++)
        sort_wires(n, wires + column, height, width);
    sort_wires(n, candidates, count, 1);
    n->median = candidates[place];
    uint64_t needed = UINT64_C(1) << n->median;
    for (int i = n->count - 1; i >= 0; i--) {
        uint64_t low = UINT64_C(1) << n->comparisons[i].low, high = UINT64_C(1) << n->comparisons[i].high;
        n->comparisons[i].low_needed = needed & low;
        n->comparisons[i].high_needed = needed & high;
        needed |= needed & (low | high) ? low | high : 0;
    }
}

/* Borrows the nodes. */
static kiln_node *applied(kiln_op op, kiln_node *a, kiln_node *b)
{
    return kiln_node_apply("median_filter", op, kiln_node_retain(a), kiln_node_retain(b), NULL);
}

/* It is NaN if any tap is. */
static kiln_node *greatest_of(kiln_node *const *wires, int count, int width)
{
    kiln_node *greatest = NULL;
    for (int first = 0; first < count; first += width) {
        kiln_node *row = kiln_node_retain(wires[first]);
        for (int i = 1; i < width; i++)
            row = kiln_node_apply("median_filter", KILN_OP_MAXIMUM, row, kiln_node_retain(wires[first + i]),
                                  NULL);
        greatest = first ? kiln_node_apply("median_filter", KILN_OP_MAXIMUM, greatest, row, NULL) : row;
    }
    return greatest;
}

/* Floats take the comparisons that ignore NaN, which are one instruction each. */
static void compare(const network *n, kiln_node **wires, bool floats)
{
    kiln_op lesser = floats ? KILN_OP_LESSER_OR_SECOND : KILN_OP_MINIMUM;
    kiln_op greater = floats ? KILN_OP_GREATER_OR_SECOND : KILN_OP_MAXIMUM;
    for (int i = 0; i < n->count; i++) {
        kiln_node **low = &wires[n->comparisons[i].low], **high = &wires[n->comparisons[i].high], *a = *low,
                  *b = *high;
        *low = n->comparisons[i].low_needed ? applied(lesser, a, b) : NULL;
        *high = n->comparisons[i].high_needed ? applied(greater, a, b) : NULL;
        kiln_node_release(a);
        kiln_node_release(b);
    }
}

kiln_array *kiln_median_by_network(const kiln_array *cover, const kiln_window *window)
{
    kiln_node *source = kiln_handle_peek("median_filter", cover), *wires[KILN_MOST_NETWORK_TAPS] = {0};
    if (!source)
        return NULL;
    int taps = (int)kiln_window_taps(window), width = (int)window->taps[window->rank - 1];
    bool floats = kiln_dtype_is(source->dtype, KILN_CLASS_FLOAT);
    network n;
    list_comparisons(&n, taps / width, width);
    for (int tap = 0; tap < taps; tap++)
        wires[tap] = kiln_window_tap(source, window, tap);
    kiln_node *greatest = floats ? greatest_of(wires, taps, width) : NULL;
    compare(&n, wires, floats);
    kiln_node *median = kiln_node_retain(wires[n.median]);
    for (int tap = 0; tap < taps; tap++)
        kiln_node_release(wires[tap]);
    if (floats)
        median = kiln_choose("median_filter", applied(KILN_OP_EQUAL, greatest, greatest), median,
                             kiln_node_retain(greatest));
    kiln_node_release(greatest);
    return kiln_result(median);
}
