/* Cuts a product into the calls that OpenBLAS is fastest at. The cuts depend on the shapes and the machine
 * and not on the number of threads, so neither do the bits of the result. */
#include "common/tiles.h"
#include "kernel/counting.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    /* Each tile copies its own panels of the operands, which costs a tile of this side a third of its time.
     */
    LEAST_TILE_SIDE = 64,
    /* A copy that transposes takes this many times as long. */
    TURNING_COST = 3,
    /* Tiles start on a multiple of every micro-kernel's sides. */
    TILE_MULTIPLE = 16,
    /* A symmetric result is computed in strips of one panel, down to its diagonal. From this many on
     * they are twice as wide, since each reads `a` again. */
    MANY_STRIPS = 12,
    /* A share of the summed axis is at least this long, beside which adding up the shares costs nothing. */
    LEAST_SLICE_DEPTH = 1024,

    /* The kernels that read in place hold 6 rows of 4 vectors. */
    KERNEL_ROWS = 6,
    PANEL_ROW_BYTES = 256,
    /* A panel's depth, in bytes of a row of `a`. The panel then takes at most a quarter of the second cache.
     */
    PANEL_DEPTH_BYTES = 4096,
    /* The part of `a` that is read again for each panel; a core's share of the last cache. */
    BAND_BYTES = 2 << 20,
    /* The kernels read a transposed `a` a fifth slower, so a band that meets this many panels repays a copy.
     */
    LEAST_PANELS_TO_TURN = 8,
    /* Up to this many results, the library reads a transposed `b` in place too. */
    MOST_INNER_PRODUCTS = 1200,
    /* A symmetric result of rows this long is made of such blocks, which need no copy and fit its triangle
     * closely. A large one is shared out in bands of several, which read the same columns. */
    LEAST_INNER_DEPTH = 256,
    MOST_INNER_ROWS = 384, /* beyond which the copies are repaid */
    INNER_ROWS = 12,
    INNER_COLUMNS = 96,
    INNER_BAND = 4 * INNER_ROWS,
    CACHE_LINE = 64
};

static void *allocate(int64_t bytes)
{
    return aligned_alloc(CACHE_LINE, (size_t)kiln_divide_up(bytes, CACHE_LINE) * CACHE_LINE);
}

static void advance(kiln_matrices *matrices, int64_t rows, int64_t columns)
{
    matrices->offset +=
        matrices->transposed ? columns * matrices->pitch + rows : rows * matrices->pitch + columns;
}

/* Parts of a product: up to `most` of its rows, of its columns or of its terms, from `first` on. */
static kiln_gemm_job rows_of(kiln_gemm_job job, int64_t first, int64_t most)
{
    job.rows = kiln_lesser(most, job.rows - first);
    advance(&job.a, first, 0);
    advance(&job.result, first, 0);
    return job;
}

static kiln_gemm_job columns_of(kiln_gemm_job job, int64_t first, int64_t most)
{
    job.columns = kiln_lesser(most, job.columns - first);
    advance(&job.b, 0, first);
    advance(&job.result, 0, first);
    return job;
}

static kiln_gemm_job terms_of(kiln_gemm_job job, int64_t first, int64_t most)
{
    job.depth = kiln_lesser(most, job.depth - first);
    advance(&job.a, 0, first);
    advance(&job.b, first, 0);
    return job;
}

static kiln_gemm_job matrix_of(kiln_gemm_job job, int64_t batch)
{
    job.a.offset += batch * job.a.batch_stride;
    job.b.offset += batch * job.b.batch_stride;
    job.result.offset += batch * job.result.batch_stride;
    return job;
}

static double work_of(const kiln_gemm_job *job)
{
    return (double)job->rows * (double)job->columns * (double)job->depth;
}

/* The length of equal pieces, none longer than `most`. */
static int64_t evenly(int64_t length, int64_t most)
{
    return kiln_divide_up(length, kiln_divide_up(length, most));
}

/* One panel of `b`, copied to `room` unless it is compact already, times a few rows of `a` at a time. */
static void multiply_panel(kiln_gemm_job job, bool accumulate, void *room)
{
    kiln_matrices panel = {.memory = room, .pitch = PANEL_ROW_BYTES / job.element_bytes};
    if (job.b.transposed || job.b.pitch > panel.pitch) {
        kiln_openblas_copy(&job, &panel, &job.b, job.depth, job.columns);
        job.b = panel;
    }
    int64_t step = KILN_OPENBLAS_UNPACKED_WORK / (job.columns * job.depth) / KERNEL_ROWS * KERNEL_ROWS;
    step = kiln_openblas_reads_in_place(job.dtype) ? step : job.rows;
    for (int64_t row = 0; row < job.rows; row += step) {
        kiln_gemm_job few = rows_of(job, row, step);
        kiln_openblas_multiply(&few, accumulate);
    }
}

/* The library's usual way copies both operands, zeroes the result and then adds to it. Its kernels for small
 * matrices do none of that, and a large product runs faster as many small ones. */
static bool multiply_unpacked(const kiln_gemm_job *job)
{
    int64_t depth = evenly(job->depth, PANEL_DEPTH_BYTES / job->element_bytes);
    int64_t height = evenly(job->rows, BAND_BYTES / (depth * job->element_bytes));
    int64_t width = PANEL_ROW_BYTES / job->element_bytes;
    bool turned = job->a.transposed && job->columns >= LEAST_PANELS_TO_TURN * width;
    int64_t panel_bytes = depth * PANEL_ROW_BYTES;
    char *room = allocate(panel_bytes + (turned ? height * depth * job->element_bytes : 0));
    if (!room)
        return false;
    for (int64_t row = 0; row < job->rows; row += height)
        for (int64_t term = 0; term < job->depth; term += depth) {
            kiln_gemm_job band = terms_of(rows_of(*job, row, height), term, depth);
            if (turned) {
                kiln_matrices copy = {.memory = room + panel_bytes, .pitch = depth};
                kiln_openblas_copy(job, &copy, &band.a, band.rows, band.depth);
                band.a = copy;
            }
            for (int64_t column = 0; column < job->columns; column += width)
                multiply_panel(columns_of(band, column, width), term > 0, room);
        }
    free(room);
    return true;
}

static void multiply_long_rows(const kiln_gemm_job *job)
{
    int64_t depth = evenly(job->depth, KILN_OPENBLAS_UNPACKED_WORK / (job->rows * job->columns));
    for (int64_t term = 0; term < job->depth; term += depth) {
        kiln_gemm_job part = terms_of(*job, term, depth);
        kiln_openblas_multiply(&part, term > 0);
    }
}

static bool is_symmetric(const kiln_gemm_job *job)
{
    return job->batches == 1 && (job->dtype == KILN_F32 || job->dtype == KILN_F64) &&
           job->rows == job->columns && job->a.transposed != job->b.transposed &&
           job->a.pitch == job->b.pitch &&
           kiln_first_element(job, &job->a) == kiln_first_element(job, &job->b);
}

static bool suits_inner_products(const kiln_gemm_job *job)
{
    return job->b.transposed && job->depth >= LEAST_INNER_DEPTH && job->rows <= MOST_INNER_ROWS &&
           kiln_openblas_reads_in_place(job->dtype) && is_symmetric(job);
}

/* Copies a block of the result to the other side of the diagonal. */
static void mirror(const kiln_gemm_job *job, int64_t row, int64_t rows, int64_t column, int64_t columns)
{
    kiln_gemm_job block = columns_of(rows_of(*job, row, rows), column, columns);
    kiln_matrices image = job->result;
    advance(&image, column, row);
    block.result.transposed = true;
    if (block.rows > 0 && block.columns > 0)
        kiln_openblas_copy(job, &image, &block.result, block.columns, block.rows);
}

/* Some rows of a symmetric result up to its diagonal, and their mirror image. */
static void multiply_band(const kiln_gemm_job *job, int64_t first, int64_t end)
{
    int64_t line = CACHE_LINE / job->element_bytes;
    int64_t depth = line * evenly(kiln_divide_up(job->depth, line),
                                  KILN_OPENBLAS_UNPACKED_WORK / (INNER_ROWS * INNER_COLUMNS) / line);
    for (int64_t term = 0; term < job->depth; term += depth)
        for (int64_t column = 0; column < end; column += INNER_COLUMNS)
            for (int64_t row = kiln_larger(first, column); row < end; row += INNER_ROWS) {
                kiln_gemm_job block =
                    columns_of(rows_of(terms_of(*job, term, depth), row, INNER_ROWS), column,
                               kiln_lesser(INNER_COLUMNS, row + INNER_ROWS - column));
                kiln_openblas_multiply(&block, term > 0);
            }
    mirror(job, first, end - first, 0, first);
    for (int64_t row = first + INNER_ROWS; row < end; row += INNER_ROWS)
        mirror(job, row, INNER_ROWS, first, row - first);
}

static bool multiply_tile(const kiln_gemm_job *tile)
{
    if (tile->rows > INNER_ROWS && suits_inner_products(tile))
        multiply_band(tile, 0, tile->rows);
    else if (work_of(tile) <= KILN_OPENBLAS_UNPACKED_WORK || kiln_has_vector(tile) ||
             !kiln_openblas_reads_in_place(tile->dtype))
        kiln_openblas_multiply(tile, false);
    else if (tile->b.transposed && !tile->a.transposed && tile->rows * tile->columns <= MOST_INNER_PRODUCTS)
        multiply_long_rows(tile);
    else
        return multiply_unpacked(tile);
    return true;
}

typedef struct tiling {
    const kiln_gemm_job *job;
    int64_t groups;
    int64_t rows, columns, depth; /* of a tile */
    int64_t down, across;         /* tiles in one result */
    void *partial;                /* a result for each share of the summed axis but the first */
    atomic_bool *failed;
} tiling;

static void run_tile(const tiling *tiles, kiln_gemm_job tile)
{
    if (!multiply_tile(&tile))
        *tiles->failed = true;
}

static int64_t side_of(int64_t length, int64_t count)
{
    return kiln_divide_up(kiln_divide_up(length, count), TILE_MULTIPLE) * TILE_MULTIPLE;
}

/* What one tile copies, for each term of its sums. */
static int64_t outline(const kiln_gemm_job *job, int64_t down, int64_t across)
{
    return job->rows / down * (job->a.transposed ? TURNING_COST : 1) +
           job->columns / across * (job->b.transposed ? TURNING_COST : 1);
}

/* The squarest tiles that give each group one. */
static void choose_tiles(tiling *tiles)
{
    const kiln_gemm_job *job = tiles->job;
    int64_t wanted = kiln_divide_up(tiles->groups, job->batches), down = 1, across = 1;
    bool copies = work_of(job) > KILN_OPENBLAS_UNPACKED_WORK || !kiln_openblas_reads_in_place(job->dtype);
    int64_t fewest_rows = copies ? LEAST_TILE_SIDE : 2 * TILE_MULTIPLE;
    for (int64_t tall = 1; tall <= wanted && (tall == 1 || job->rows / tall >= fewest_rows); tall++) {
        int64_t wide = kiln_lesser(wanted / tall, job->columns / LEAST_TILE_SIDE);
        wide = wide > 0 ? wide : 1;
        bool squarer = outline(job, tall, wide) < outline(job, down, across);
        if (tall * wide > down * across || (tall * wide == down * across && squarer)) {
            down = tall;
            across = wide;
        }
    }
    tiles->rows = side_of(job->rows, down);
    tiles->columns = side_of(job->columns, across);
    tiles->down = kiln_divide_up(job->rows, tiles->rows);
    tiles->across = kiln_divide_up(job->columns, tiles->columns);
}

static void multiply_group(const void *context, int64_t group, int worker)
{
    (void)worker;
    const tiling *tiles = context;
    int64_t each = tiles->down * tiles->across, count = tiles->job->batches * each;
    for (int64_t tile = count * group / tiles->groups; tile < count * (group + 1) / tiles->groups; tile++) {
        kiln_gemm_job matrix = matrix_of(*tiles->job, tile / each);
        run_tile(tiles, columns_of(rows_of(matrix, tile % each / tiles->across * tiles->rows, tiles->rows),
                                   tile % tiles->across * tiles->columns, tiles->columns));
    }
}

static int64_t strip_width(const kiln_gemm_job *job)
{
    int64_t width =
        kiln_openblas_reads_in_place(job->dtype) ? PANEL_ROW_BYTES / job->element_bytes : LEAST_TILE_SIDE;
    return job->columns / width < MANY_STRIPS ? width : 2 * width;
}

/* The tallest strips come first, so that the threads end together. */
static void multiply_strip(const void *context, int64_t group, int worker)
{
    (void)worker;
    const tiling *tiles = context;
    int64_t width = strip_width(tiles->job);
    int64_t first = (kiln_divide_up(tiles->job->columns, width) - 1 - group) * width;
    kiln_gemm_job strip = columns_of(rows_of(*tiles->job, 0, first + width), first, width);
    run_tile(tiles, strip);
    mirror(tiles->job, 0, first, first, width);
}

/* The longest bands come first. */
static void multiply_band_of_group(const void *context, int64_t group, int worker)
{
    (void)worker;
    const tiling *tiles = context;
    int64_t first = (tiles->down - 1 - group) * tiles->rows;
    multiply_band(tiles->job, first, kiln_lesser(first + tiles->rows, tiles->job->rows));
}

static kiln_matrices partial_result(const tiling *tiles, int64_t slice)
{
    const kiln_gemm_job *job = tiles->job;
    return (kiln_matrices){
        .memory = tiles->partial, .offset = (slice - 1) * job->rows * job->columns, .pitch = job->columns};
}

static void multiply_slice(const void *context, int64_t slice, int worker)
{
    (void)worker;
    const tiling *tiles = context;
    kiln_gemm_job part = terms_of(*tiles->job, slice * tiles->depth, tiles->depth);
    if (slice > 0)
        part.result = partial_result(tiles, slice);
    run_tile(tiles, part);
}

static void add_to_result(const kiln_gemm_job *job, kiln_matrices addend)
{
    bool single = job->dtype == KILN_F32 || job->dtype == KILN_C64;
    int64_t parts = job->columns * job->element_bytes / (single ? 4 : 8);
    bool unbroken = job->result.pitch == job->columns;
    parts *= unbroken ? job->rows : 1;
    for (int64_t row = 0; row < (unbroken ? 1 : job->rows); row++, advance(&addend, 1, 0)) {
        kiln_matrices result = rows_of(*job, row, 1).result;
        void *to = kiln_first_element(job, &result), *from = kiln_first_element(job, &addend);
        for (int64_t i = 0; i < parts; i++)
            if (single)
                ((float *)to)[i] += ((float *)from)[i];
            else
                ((double *)to)[i] += ((double *)from)[i];
    }
}

/* For a result too small to share out. */
static bool multiply_in_slices(tiling *tiles, int64_t slices, kiln_group_runner *run)
{
    const kiln_gemm_job *job = tiles->job;
    tiles->depth = kiln_divide_up(job->depth, slices);
    slices = kiln_divide_up(job->depth, tiles->depth);
    tiles->partial = allocate((slices - 1) * job->rows * job->columns * job->element_bytes);
    if (!tiles->partial)
        return false;
    kiln_openblas_run(run, slices, multiply_slice, tiles);
    for (int64_t slice = 1; slice < slices && !*tiles->failed; slice++)
        add_to_result(job, partial_result(tiles, slice));
    free(tiles->partial);
    return !*tiles->failed;
}

bool kiln_multiply_tiles(const kiln_gemm_job *job, int64_t group_work, kiln_group_runner *run)
{
    if (job->batches == 1 && work_of(job) <= KILN_OPENBLAS_UNTHREADED_WORK && !kiln_has_vector(job)) {
        kiln_openblas_multiply(job, false);
        return true;
    }
    atomic_bool failed = false;
    double worth = work_of(job) * (double)job->batches / (double)group_work;
    int64_t cores = kiln_openblas_cores();
    tiling tiles = {.job = job,
                    .groups = worth < 1               ? 1
                              : worth < (double)cores ? (int64_t)worth
                                                      : cores,
                    .failed = &failed};
    choose_tiles(&tiles);
    /* Threads read whole columns faster than their parts. */
    bool by_columns = job->columns == 1 && job->a.transposed;
    int64_t slices =
        kiln_lesser(tiles.groups, job->depth / (by_columns ? LEAST_TILE_SIDE : LEAST_SLICE_DEPTH));
    int64_t strips = kiln_divide_up(job->columns, strip_width(job));
    if (job->batches == 1 &&
        (slices >= 2 * tiles.down * tiles.across || (by_columns && slices > 1 && slices == tiles.groups)))
        return multiply_in_slices(&tiles, slices, run);
    if (tiles.groups > 1 && suits_inner_products(job)) {
        tiles.rows = job->rows >= tiles.groups * MANY_STRIPS * INNER_ROWS ? INNER_BAND : INNER_ROWS;
        tiles.down = kiln_divide_up(job->rows, tiles.rows);
        kiln_openblas_run(run, tiles.down, multiply_band_of_group, &tiles);
        return true;
    }
    if (strips >= 2 * tiles.groups && is_symmetric(job)) {
        kiln_openblas_run(run, strips, multiply_strip, &tiles);
        return !failed;
    }
    tiles.groups = kiln_lesser(tiles.groups, job->batches * tiles.down * tiles.across);
    kiln_openblas_run(run, tiles.groups, multiply_group, &tiles);
    return !failed;
}
