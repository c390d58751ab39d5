/* Matrix products: OpenBLAS on OpenMP's threads, or a loop for the smallest. And copies of small matrices. */
#include "common/tiles.h"
#include "cpu.h"
#include "kernel/counting.h"
#include "matrices.h"

#include <limits.h>
#include <string.h>

/* Multiplications that take about five microseconds, which pays for a thread's wake-up. */
enum { LEAST_GROUP_WORK = 1 << 19 };

const char *kiln_cpu_gemm_library(void *device KILN_CPU_UNUSED)
{
    return kiln_openblas_load(kiln_cpu.host);
}

kiln_status kiln_cpu_gemm(void *device KILN_CPU_UNUSED, const kiln_gemm_job *job)
{
    return kiln_multiply_tiles(job, LEAST_GROUP_WORK, kiln_cpu_run_groups) ? KILN_OK : kiln_cpu_fail_memory();
}

/* False if the library cannot read a matrix with these steps. */
static bool describe(kiln_matrices *matrix, const void *first, int64_t down, int64_t across, int64_t rows,
                     int64_t columns)
{
    bool transposed = across != 1;
    *matrix = (kiln_matrices){(void *)first, 0, transposed ? across : down, 0, transposed};
    return (!transposed || down == 1) && matrix->pitch >= (transposed ? rows : columns) &&
           matrix->pitch <= INT_MAX;
}

static __attribute__((noinline)) bool multiply_in_library(const kiln_small_product *small)
{
    kiln_gemm_job job;
    job.dtype = small->dtype;
    job.element_bytes = 0; /* for offsets, of which there are none */
    job.rows = small->rows;
    job.columns = small->columns;
    job.depth = small->depth;
    bool able = describe(&job.a, small->a, small->a_down, small->a_across, job.rows, job.depth) &&
                describe(&job.b, small->b, small->b_down, small->b_across, job.depth, job.columns) &&
                describe(&job.result, small->result, job.columns, 1, job.rows, job.columns) &&
                kiln_openblas_load(kiln_cpu.host);
    if (able)
        kiln_openblas_multiply(&job, false);
    return able;
}

/* The widest that `length` elements fill, or else the narrowest. */
static const kiln_matrix_loops *loops_for(int64_t size, int64_t length KILN_CPU_UNUSED)
{
#ifdef __x86_64__
    int64_t bytes = kiln_lesser(size * length, kiln_cpu.isa->vector_bytes);
    if (bytes >= 32)
        return (bytes >= 64 ? kiln_matrix_loops_64 : kiln_matrix_loops_32)[size == 8];
#endif
    return kiln_matrix_loops_16[size == 8];
}

/* The library keeps real products of this size on the calling thread by itself. */
void kiln_cpu_multiply_small(void *device KILN_CPU_UNUSED, const kiln_small_product *job)
{
    if (job->rows * job->columns * job->depth < KILN_LEAST_LIBRARY_WORK || !multiply_in_library(job))
        loops_for(job->dtype == KILN_F32 ? 4 : 8, job->columns)->multiply(job);
}

static inline __attribute__((always_inline)) void copy_elements(kiln_small_copy job, int64_t size)
{
    char *to = job.to;
    for (int64_t line = 0; line < job.lines; line++)
        for (int64_t i = 0; i < job.length; i++, to += size) {
            bool kept =
                job.part == KILN_WHOLE_LINES || (job.part == KILN_FROM_DIAGONAL ? i >= line : i <= line);
            memcpy(to,
                   kept ? (const char *)job.from + (line * job.apart + i * job.step) * size
                        : kiln_blas_zero(),
                   (size_t)size);
        }
}

static __attribute__((noinline)) void copy_one_by_one(const kiln_small_copy *job)
{
    if (job->size == 4)
        copy_elements(*job, 4);
    else if (job->size == 8)
        copy_elements(*job, 8);
    else
        copy_elements(*job, 16);
}

void kiln_cpu_copy_small(void *device KILN_CPU_UNUSED, const kiln_small_copy *job)
{
    int64_t least = kiln_lesser(job->lines, job->length);
    if (job->part == KILN_WHOLE_LINES && job->step == 1 && (job->apart == job->length || job->lines == 1))
        memcpy(job->to, job->from, (size_t)(job->lines * job->length * job->size));
    else if (job->size < 16 && least * job->size >= 16 && (job->apart == 1 || job->step == 1))
        loops_for(job->size, least)->copy(job);
    else
        copy_one_by_one(job);
}
