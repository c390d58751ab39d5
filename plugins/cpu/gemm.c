/* Matrix products: OpenBLAS on OpenMP's threads. */
#include "common/tiles.h"
#include "cpu.h"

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
