/* Sorts: chooses the kernels' shape, and runs them or the plugin's slot. */
#include "barrier/device.h"

#include "base/error.h"

#include <inttypes.h>

enum {
    DIGIT_BITS = 8,
    RADIX = 256,

    /* NVIDIA: three groups of this size fill a multiprocessor's registers, and a tile, with the warps'
     * counters, fills the 48 KiB of local memory that a group may declare. */
    SWEEP_THREADS = 384,
    SWEEP_RESIDENT = 3,
    SWEEP_BYTES_EACH = 84,
    SWEEP_MOST_ITEMS = 20, /* more spill */
    /* A word of the board counts in 30 bits. */
    SWEEP_LONGEST_ROW = (1 << 30) - 1,

    /* Other GPUs: what fits the least local memory that OpenCL promises. */
    TILE_THREADS = 256,
    TILE_BYTES_EACH = 48,
    TILE_LOCAL_BYTES = 32768,

    /* A CPU's part of a row: long enough to make up for its 256 counters. */
    CHUNK_KEYS = 65536,

    /* Up to these lengths one launch beats the passes of a radix sort. The network's is also its local
       memory. */
    NETWORK_SLOTS = 2048,
    CPU_SHORT_ROW = 256,
    /* Keys that a CPU's group takes at the least, to make up for starting it. */
    CPU_GROUP_KEYS = 4096
};

typedef struct plan {
    kiln_device *device;
    kiln_builtin program;
    kiln_span keys;
    kiln_buffer *sorted, *order; /* `order` is NULL if it is not wanted */
    kiln_key_map map;
    int64_t rows, length, parts, threads, passes, key_bytes;
    bool gpu, one_sweep;
} plan;

/* Where a pass writes. */
typedef struct side {
    kiln_buffer *keys, *order;
} side;

static plan make_plan(const kiln_node *keys, const kiln_sort_request *request, int64_t length)
{
    kiln_device *device = keys->device;
    plan plan = {.device = device,
                 .keys = kiln_span_of(keys),
                 .rows = keys->count / length,
                 .length = length,
                 .key_bytes = kiln_dtypes[keys->dtype].size,
                 .threads = 1};
    int bits = request->bits ? request->bits : 8 * (int)plan.key_bytes;
    plan.map = kiln_key_map_for(keys->dtype, bits, request->descending);
    plan.passes = kiln_divide_up(bits, DIGIT_BITS);
    plan.gpu = kiln_device_suits_groups(device, TILE_THREADS, TILE_LOCAL_BYTES);
    plan.one_sweep = plan.gpu && kiln_device_is_nvidia(device) && length <= SWEEP_LONGEST_ROW;

    int64_t items =
        (plan.one_sweep ? SWEEP_BYTES_EACH : TILE_BYTES_EACH) / (plan.key_bytes + 4 * request->ordered);
    items = items < SWEEP_MOST_ITEMS ? items : SWEEP_MOST_ITEMS;
    if (plan.gpu)
        plan.threads = plan.one_sweep ? SWEEP_THREADS : TILE_THREADS;
    plan.parts = kiln_divide_up(length, plan.gpu ? plan.threads * items : CHUNK_KEYS);
    const char *source = !plan.gpu                 ? kiln_source_sort_chunks
                         : length <= NETWORK_SLOTS ? kiln_source_sort_network
                                                   : kiln_source_sort_tiles;
    plan.program = (kiln_builtin){.sources = {kiln_source_sort_keys, source},
                                  .dtype = plan.key_bytes == 4 ? KILN_U32 : KILN_U64,
                                  .defines = {{"FLOATING", kiln_dtype_is(keys->dtype, KILN_CLASS_FLOAT)},
                                              {"ORDERED", request->ordered},
                                              {"THREADS", plan.threads},
                                              {"ITEMS", items},
                                              {"RESIDENT", SWEEP_RESIDENT},
                                              {"ONE_SWEEP", plan.one_sweep},
                                              {"BOARD_HEADER", KILN_BOARD_HEADER_BYTES / 4},
                                              {"SHORT_ROW", plan.gpu ? NETWORK_SLOTS : CPU_SHORT_ROW}}};
    return plan;
}

static kiln_status sort_short_rows(const plan *plan)
{
    int64_t padded = 1;
    while (padded < plan->length)
        padded *= 2;
    int64_t rows_in_group = (plan->gpu ? NETWORK_SLOTS : CPU_GROUP_KEYS) / padded;
    return KILN_BUILTIN_LAUNCH(
        plan->device, &plan->program, "sort_short_rows", kiln_divide_up(plan->rows, rows_in_group),
        plan->gpu ? TILE_THREADS : 1, KILN_SPAN(plan->keys), KILN_MEMORY(plan->sorted),
        KILN_MEMORY(plan->order ? plan->order : plan->sorted), KILN_WORD(plan->rows), KILN_WORD(plan->length),
        KILN_WORD(rows_in_group), KILN_WORD(plan->map.direction), KILN_WORD(plan->map.bias));
}

/* The scratch memory of the passes; for one sweep, with the histograms filled in. */
static kiln_buffer *prepare_counts(const plan *plan)
{
    int64_t tiles = plan->rows * plan->parts;
    if (!plan->one_sweep)
        return kiln_buffer_new(plan->device, (size_t)tiles * RADIX * 4);
    kiln_buffer *counts = kiln_board_new(
        plan->device, KILN_BOARD_HEADER_BYTES + (2 * tiles + plan->rows * plan->key_bytes) * RADIX * 4);
    int64_t groups_in_row = kiln_divide_up((int64_t)plan->device->info.units * SWEEP_RESIDENT, plan->rows);
    groups_in_row = groups_in_row < plan->parts ? groups_in_row : plan->parts;
    if (counts && KILN_BUILTIN_LAUNCH(plan->device, &plan->program, "count_all_digits",
                                      plan->rows * groups_in_row, plan->threads, KILN_SPAN(plan->keys),
                                      KILN_MEMORY(counts), KILN_WORD(plan->length), KILN_WORD(tiles),
                                      KILN_WORD(groups_in_row), KILN_WORD(plan->map.direction),
                                      KILN_WORD(plan->map.bias), KILN_WORD(plan->passes)) != KILN_OK) {
        kiln_buffer_release(counts);
        return NULL;
    }
    return counts;
}

static kiln_status launch_pass(const plan *plan, const char *kernel, int64_t pass, side from, side to,
                               kiln_buffer *counts)
{
    kiln_span keys = pass == 0 ? plan->keys : (kiln_span){from.keys, 0};
    return KILN_BUILTIN_LAUNCH(
        plan->device, &plan->program, kernel, plan->rows * plan->parts, plan->threads, KILN_SPAN(keys),
        KILN_MEMORY(to.keys), KILN_MEMORY(from.order ? from.order : counts),
        KILN_MEMORY(to.order ? to.order : counts), KILN_MEMORY(counts), KILN_WORD(plan->length),
        KILN_WORD(plan->parts), KILN_WORD(plan->map.direction), KILN_WORD(plan->map.bias),
        KILN_WORD(pass * DIGIT_BITS), KILN_WORD(pass == plan->passes - 1));
}

static kiln_status run_pass(const plan *plan, int64_t pass, side from, side to, kiln_buffer *counts)
{
    kiln_status status = KILN_OK;
    if (!plan->one_sweep) {
        kiln_device_scan places = {.input = {counts, 0},
                                   .output = counts,
                                   .extents = {plan->rows, RADIX * plan->parts, 1},
                                   .dtype = KILN_U32,
                                   .op = KILN_OP_ADD,
                                   .exclusive = true};
        status = launch_pass(plan, "count_digits", pass, from, to, counts);
        if (status == KILN_OK)
            status = kiln_device_run_scan(plan->device, &places);
    }
    return status == KILN_OK ? launch_pass(plan, "move_keys", pass, from, to, counts) : status;
}

/* The passes go back and forth between the results and a spare pair of buffers, and end in the results. */
static kiln_status sort_by_digits(const plan *plan)
{
    size_t count = (size_t)(plan->rows * plan->length);
    if (count > UINT32_MAX)
        return kiln_fail(KILN_ERROR_UNSUPPORTED,
                         "sort: %zu elements are more than the %" PRIu32
                         " that %s sorts at once: sort parts, or "
                         "use the CPU backend",
                         count, UINT32_MAX, plan->device->info.name);
    side sides[2] = {{plan->sorted, plan->order}, {NULL, NULL}};
    bool ready = plan->passes == 1 ||
                 ((sides[1].keys = kiln_buffer_new(plan->device, count * (size_t)plan->key_bytes)) &&
                  (!plan->order || (sides[1].order = kiln_buffer_new(plan->device, count * 4))));
    kiln_buffer *counts = ready ? prepare_counts(plan) : NULL;
    kiln_status status = counts ? KILN_OK : kiln_failure_code();
    for (int64_t pass = 0; counts && status == KILN_OK && pass < plan->passes; pass++) {
        int64_t to = (plan->passes - 1 - pass) % 2;
        status = run_pass(plan, pass, sides[1 - to], sides[to], counts);
    }
    kiln_buffer_release(counts);
    kiln_buffer_release(sides[1].keys);
    kiln_buffer_release(sides[1].order);
    return status;
}

static bool has_slot(const kiln_device *device)
{
    return device->info.host_memory && device->plugin->sort;
}

/* Fills `order`, if there is one, and returns the sorted keys. */
static kiln_node *run(kiln_node *keys, const kiln_sort_request *request, kiln_node *order)
{
    kiln_device *device = keys->device;
    int last = keys->shape.rank - 1;
    int64_t length = keys->shape.size[last];
    bool by_slot = has_slot(device);
    kiln_node *sorted = NULL;
    if (!(by_slot && order) && !(sorted = by_slot ? kiln_barrier_result(keys)
                                                  : kiln_node_allocate(device, keys->dtype, &keys->shape)))
        return NULL;
    kiln_status status;
    if (by_slot) {
        kiln_sort_job job = {kiln_host_address(keys),
                             order ? NULL : kiln_host_address(sorted),
                             order ? kiln_host_address(order) : NULL,
                             keys->count / length,
                             length,
                             request->wanted ? request->wanted : length,
                             keys->dtype,
                             request->descending,
                             request->focus};
        status = device->plugin->sort(device->state, &job);
    } else {
        plan plan = make_plan(keys, request, length);
        plan.sorted = sorted->storage.buffer;
        plan.order = order ? order->storage.buffer : NULL;
        status = length <= (plan.gpu ? NETWORK_SLOTS : CPU_SHORT_ROW) ? sort_short_rows(&plan)
                                                                      : sort_by_digits(&plan);
    }
    if (status != KILN_OK) {
        kiln_node_release(sorted);
        return NULL;
    }
    return sorted ? sorted
                  : kiln_node_gather("sort", kiln_node_retain(keys), kiln_node_retain(order), last, false);
}

kiln_node *kiln_barrier_sort(kiln_node *keys, const kiln_sort_request *request, kiln_node **order)
{
    keys = keys && !request->ordered && has_slot(keys->device) ? kiln_barrier_operand(keys)
                                                               : kiln_eval_contiguous(keys);
    kiln_node *positions =
        keys && request->ordered ? kiln_node_allocate(keys->device, KILN_I64, &keys->shape) : NULL;
    kiln_node *sorted = NULL;
    if (keys && (positions || !request->ordered))
        sorted = keys->count ? run(keys, request, positions) : kiln_node_retain(keys);
    kiln_node_release(keys);
    if (!sorted)
        kiln_node_release(positions);
    if (request->ordered)
        *order = sorted ? positions : NULL;
    return sorted;
}
