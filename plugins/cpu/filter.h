/* The `filter` slot, and the loops that it takes from each instruction set. */
#ifndef KILN_CPU_FILTER_H
#define KILN_CPU_FILTER_H

#include "cpu.h"
#include "kernel/products.h"

kiln_status kiln_cpu_filter(void *device, const kiln_filter_job *job);

/* A filter of `height` by `width` taps makes `rows` by `columns` results, from a frame whose rows can be read
 * for a whole vector of those. */
typedef struct kiln_filter_pass {
    kiln_plane to, from, weights;
    int64_t rows, columns, height, width;
    kiln_plane ahead; /* if this is there, as many of its elements as results are fetched into the cache */
} kiln_filter_pass;

/* For one type. */
typedef struct kiln_filter_loops {
    int64_t lanes, size; /* of a vector, and the bytes of an element */
    /* Fills a frame of `size` with what the filter meets from the result at `first` on. */
    void (*pad)(const kiln_filter_job *job, int64_t image, const int64_t *first, const int64_t *size,
                kiln_plane frame);
    void (*median)(const kiln_filter_pass *pass);
    void (*correlate)(const kiln_filter_pass *pass);
} kiln_filter_loops;

/* By type. */
extern const kiln_filter_loops *const kiln_filter_loops_16[], *const kiln_filter_loops_32[],
                                                                  *const kiln_filter_loops_64[];

#endif
