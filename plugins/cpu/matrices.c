/* Chooses among the loops for small matrices. */
#include "matrices.h"

#include "common/openblas.h"
#include "cpu.h"
#include "kernel/counting.h"

#include <limits.h>
#include <string.h>

enum {
    NARROWEST_BYTES = 16,
    /* Multiplications below which the loops are through before the library has chosen its kernel. */
    LEAST_LIBRARY_WORK_F32 = 16384,
    LEAST_LIBRARY_WORK_F64 = 4500
};

/* The widest that `bytes` fill, or else the narrowest. */
static const kiln_matrix_loops *loops_for(bool twice, int64_t bytes KILN_CPU_UNUSED)
{
#ifdef __x86_64__
    bytes = kiln_lesser(bytes, kiln_cpu.isa->vector_bytes);
    if (bytes >= 32)
        return (bytes >= 64 ? kiln_matrix_loops_64 : kiln_matrix_loops_32)[twice];
#endif
    return kiln_matrix_loops_16[twice];
}

static inline void multiply(const kiln_small_product *job)
{
    bool twice = job->dtype == KILN_F64 || job->dtype == KILN_C128, has_parts = job->dtype >= KILN_C64;
    int64_t size = (int64_t)sizeof(float) << (twice + has_parts);
    if (job->columns == 1 && job->a_across == 1 && job->b_down == 1 && job->depth * size >= NARROWEST_BYTES)
        loops_for(twice, job->depth * size)->by_rows[has_parts](job);
    else if (job->columns == 1 && job->a_down == 1 && job->rows * size >= NARROWEST_BYTES)
        loops_for(twice, job->rows * size)->by_columns[has_parts](job);
    else
        loops_for(twice, job->columns * size)->by_tiles[has_parts](job);
}

/* One row lies as one column does. */
static __attribute__((noinline)) void multiply_transposes(const kiln_small_product *job)
{
    multiply(&(kiln_small_product){job->dtype, job->columns, 1, job->depth, job->b, job->a, job->result,
                                   job->b_across, job->b_down, job->a_across, 1});
}

void kiln_cpu_multiply_in_loops(const kiln_small_product *job)
{
    if (job->rows == 1)
        multiply_transposes(job);
    else
        multiply(job);
}

/* Its kernels that read in place have wider tiles than the loops, and are as fast at any width. */
bool kiln_cpu_library_is_faster(const kiln_small_product *job)
{
    return job->rows * job->columns * job->depth >=
               (job->dtype == KILN_F32 ? LEAST_LIBRARY_WORK_F32 : LEAST_LIBRARY_WORK_F64) &&
           job->rows > 1 && job->columns > 1 && job->dtype <= KILN_F64 && job->a_across == 1 &&
           job->b_across == 1 && job->a_down >= job->depth && job->b_down >= job->columns &&
           (job->a_down | job->b_down) <= INT_MAX && kiln_cpu.isa->vector_bytes == 64 &&
           kiln_openblas_load(kiln_cpu.host) && kiln_openblas_reads_in_place(job->dtype);
}

static __attribute__((noinline)) void multiply_in_library(const kiln_small_product *job)
{
    kiln_openblas_multiply(&(kiln_gemm_job){job->dtype,
                                            job->dtype == KILN_F32 ? 4 : 8,
                                            job->rows,
                                            job->columns,
                                            job->depth,
                                            1,
                                            {(void *)job->a, 0, job->a_down, 0, false},
                                            {(void *)job->b, 0, job->b_down, 0, false},
                                            {job->result, 0, job->columns, 0, false}},
                           false);
}

void kiln_cpu_multiply_small(void *device KILN_CPU_UNUSED, const kiln_small_product *job)
{
    if (kiln_cpu_library_is_faster(job))
        multiply_in_library(job);
    else
        kiln_cpu_multiply_in_loops(job);
}

void kiln_cpu_substitute(const kiln_substitution *job)
{
    loops_for(job->dtype == KILN_F64, INT64_MAX)->substitute(job);
}

static inline __attribute__((always_inline)) void copy_elements(kiln_small_copy job, int64_t size)
{
    char *to = job.to;
    if (job.part != KILN_WHOLE_LINES)
        memset(to, 0, (size_t)(job.lines * job.length * size));
    for (int64_t line = 0; line < job.lines; line++, to += job.length * size) {
        const char *from = (const char *)job.from + line * job.apart * size;
        int64_t end = job.part == KILN_UP_TO_DIAGONAL ? kiln_lesser(line + 1, job.length) : job.length;
#pragma GCC unroll 4
        for (int64_t i = job.part == KILN_FROM_DIAGONAL ? line : 0; i < end; i++)
            memcpy(to + i * size, from + i * job.step * size, (size_t)size);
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
    else if (job->size < 16 && least * job->size >= NARROWEST_BYTES && (job->apart == 1 || job->step == 1))
        loops_for(job->size == 8, least * job->size)->copy(job);
    else
        copy_one_by_one(job);
}
