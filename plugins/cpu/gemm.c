/* Matrix products on OpenMP's threads: by OpenBLAS, or by the loops for small matrices. */
#include "common/tiles.h"
#include "cpu.h"
#include "kernel/counting.h"
#include "matrices.h"

enum {
    /* Multiplications in f32 that take about five microseconds, which pays for a thread's wake-up. */
    LEAST_GROUP_WORK = 1 << 19,
    /* The bytes that a product with a vector reads in that time. */
    LEAST_GROUP_BYTES = 1 << 18,
    /* The loops take this many rows at a time. With twice as many a band goes to the same loop as the whole.
     */
    TILE_ROWS = 8,
    /* A vector of this length stays in the cache while the rows pass it. */
    LONGEST_SUM = 4096,
    /* With sums this short they also win at any number of rows, if `b` stays in the cache. */
    LONGEST_SHALLOW_SUM = 64,
    MOST_REREAD_BYTES = 1 << 17
};

const char *kiln_cpu_gemm_library(void *device KILN_CPU_UNUSED)
{
    return kiln_openblas_load(kiln_cpu.host);
}

/* Each matrix of the batch is cut into `bands` of rows. No sum's order depends on that. */
typedef struct sharing {
    const kiln_gemm_job *job;
    int64_t groups, bands;
} sharing;

static int64_t step_of(const kiln_matrices *matrices, bool down)
{
    return down != matrices->transposed ? matrices->pitch : 1;
}

static char *element_of(const kiln_gemm_job *job, const kiln_matrices *matrices, int64_t batch, int64_t row)
{
    return (char *)kiln_first_element(job, matrices) +
           (batch * matrices->batch_stride + row * step_of(matrices, true)) * job->element_bytes;
}

static kiln_small_product product_of(const kiln_gemm_job *job, int64_t batch)
{
    return (kiln_small_product){job->dtype,
                                job->rows,
                                job->columns,
                                job->depth,
                                .b = element_of(job, &job->b, batch, 0),
                                .a_down = step_of(&job->a, true),
                                step_of(&job->a, false),
                                step_of(&job->b, true),
                                step_of(&job->b, false)};
}

/* The loops pass over all their rows for each vector of columns, so they get as many as stay in the cache. */
static void multiply_band(const kiln_gemm_job *job, int64_t batch, int64_t first, int64_t end)
{
    int64_t most = job->columns > KILN_LONGEST_SMALL_SIDE ? TILE_ROWS
                   : job->columns > 1                     ? KILN_LONGEST_SMALL_SIDE / 2
                                                          : end;
    kiln_small_product part = product_of(job, batch);
    for (; first < end; first += part.rows) {
        part.rows = end - first < 2 * most ? end - first : most;
        part.a = element_of(job, &job->a, batch, first);
        part.result = element_of(job, &job->result, batch, first);
        kiln_cpu_multiply_in_loops(&part);
    }
}

static void multiply_share(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    const sharing *shared = context;
    const kiln_gemm_job *job = shared->job;
    int64_t band = group % shared->bands, run = group / shared->bands, runs = shared->groups / shared->bands,
            tiles = job->rows / TILE_ROWS;
    int64_t first = (tiles * band + shared->bands / 2) / shared->bands * TILE_ROWS;
    int64_t end = band + 1 == shared->bands
                      ? job->rows
                      : (tiles * (band + 1) + shared->bands / 2) / shared->bands * TILE_ROWS;
    for (int64_t i = job->batches * run / runs; i < job->batches * (run + 1) / runs; i++)
        multiply_band(job, i, first, end);
}

static bool suits_loops(const kiln_gemm_job *job)
{
    if (job->result.pitch != job->columns)
        return false;
    kiln_small_product first = product_of(job, 0);
    if (kiln_is_small_product(job->dtype, job->rows, job->columns, job->depth))
        return !kiln_cpu_library_is_faster(&first);
    if (job->columns == 1)
        return !job->a.transposed && job->b.pitch == 1 && job->depth <= LONGEST_SUM &&
               job->rows >= 2 * TILE_ROWS;
    /* They beat a library that packs its operands and zeroes the result first. */
    if (kiln_openblas_reads_in_place(job->dtype))
        return false;
    return kiln_larger(job->rows, kiln_larger(job->columns, job->depth)) <= KILN_LONGEST_SMALL_SIDE ||
           (job->depth <= LONGEST_SHALLOW_SUM && !job->a.transposed && !job->b.transposed &&
            job->depth * job->columns * job->element_bytes <= MOST_REREAD_BYTES);
}

/* The transpose of a product with one row, whose result lies as one column does. */
static kiln_gemm_job with_one_column(const kiln_gemm_job *job)
{
    kiln_gemm_job turned = *job;
    turned.rows = job->columns;
    turned.columns = turned.result.pitch = 1;
    turned.a = job->b;
    turned.a.transposed = !job->b.transposed;
    turned.b = job->a;
    turned.b.pitch = step_of(&job->a, false);
    turned.b.transposed = false;
    return turned;
}

kiln_status kiln_cpu_gemm(void *device KILN_CPU_UNUSED, const kiln_gemm_job *job)
{
    kiln_gemm_job turned;
    if (job->rows == 1) {
        turned = with_one_column(job);
        job = &turned;
    }
    int64_t least = kiln_has_vector(job) ? LEAST_GROUP_BYTES / job->element_bytes
                                         : LEAST_GROUP_WORK / kiln_blas_cost(job->dtype);
    if (!suits_loops(job))
        return kiln_multiply_tiles(job, least, kiln_cpu_run_groups) ? KILN_OK : kiln_cpu_fail_memory();
    int64_t worth = job->rows * job->columns * job->depth * job->batches / (least / 2);
    int64_t groups = kiln_larger(kiln_lesser(worth, kiln_cpu.threads), 1),
            runs = kiln_lesser(groups, job->batches);
    int64_t bands = kiln_larger(kiln_lesser(groups / runs, job->rows / TILE_ROWS / 2), 1);
    kiln_cpu_run_groups(runs * bands, multiply_share, &(sharing){job, runs * bands, bands});
    return KILN_OK;
}
