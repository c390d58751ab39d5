/* OpenBLAS, loaded on first use, and the few of its routines that products are made of. */
#ifndef KILN_COMMON_OPENBLAS_H
#define KILN_COMMON_OPENBLAS_H

#include "kernel/gemm.h"

#include <kiln/plugin.h>

/* Loads the library on the first call. Returns its name, or NULL if it is not installed. */
const char *kiln_openblas_load(const kiln_host *host);

/* Calls `work` once for each group, perhaps on several threads, and waits. */
typedef void kiln_group_work(const void *context, int64_t group, int worker);
typedef void kiln_group_runner(int64_t groups, kiln_group_work *work, const void *context);

/* A symbol of the library once it is loaded, or NULL. */
void *kiln_openblas_symbol(const char *name);

/* Runs work that calls the library, which is held to the thread that calls it. */
void kiln_openblas_run(kiln_group_runner *run, int64_t groups, kiln_group_work *work, const void *context);

/* Whether the library has threads of its own, apart from OpenMP's; and the machine's cores. */
bool kiln_openblas_has_pool(void);
int64_t kiln_openblas_cores(void);

/* As kiln_openblas_run, but on those threads, which it must have. Every `worker` is 0. */
void kiln_openblas_run_on_pool(int64_t groups, kiln_group_work *work, const void *context);

/* Whether it has kernels that read their operands in place, for products of up to so many multiplications. */
bool kiln_openblas_reads_in_place(kiln_dtype dtype);
enum { KILN_OPENBLAS_UNPACKED_WORK = 1000000 };

/* It keeps a product of matrices, of up to so many multiplications, on the calling thread by itself. */
enum { KILN_OPENBLAS_UNTHREADED_WORK = 32768 };

/* From here on memory handles are host pointers, and only the first matrix of a batch counts. */
static inline void *kiln_first_element(const kiln_gemm_job *job, const kiln_matrices *matrices)
{
    return (char *)matrices->memory + matrices->offset * job->element_bytes;
}

/* Makes the product the result, or adds it to that. */
void kiln_openblas_multiply(const kiln_gemm_job *job, bool accumulate);

/* Copies a matrix of the job's type, which is real. `to` is not transposed. */
void kiln_openblas_copy(const kiln_gemm_job *job, const kiln_matrices *to, const kiln_matrices *from,
                        int64_t rows, int64_t columns);

#endif
