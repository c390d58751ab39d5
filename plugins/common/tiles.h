/* Matrix products in host memory. The result is cut into tiles for the caller's threads, and OpenBLAS runs on
 * one thread for each: its own pool would compete with those, and round differently at each size. */
#ifndef KILN_COMMON_TILES_H
#define KILN_COMMON_TILES_H

#include "common/openblas.h"

/* OpenBLAS must be loaded, and the job's memory handles are host pointers. Each group gets at least
 * `group_work` multiplications. False if memory ran out. */
bool kiln_multiply_tiles(const kiln_gemm_job *job, int64_t group_work, kiln_group_runner *run);

#endif
