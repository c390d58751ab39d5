/* The covariance and layer slots, and the loops that they take from each instruction set. Both keep a tile of
 * sums in registers while they step through tables of offsets, so one loop serves windows and panels alike. A
 * panel is a matrix with one vector to a row. Offsets count elements. */
#ifndef KILN_CPU_PRODUCTS_H
#define KILN_CPU_PRODUCTS_H

#include "cpu.h"
#include "kernel/counting.h"
#include "kernel/products.h"

kiln_status kiln_cpu_covariance(void *device, const kiln_covariance_job *job);
kiln_status kiln_cpu_layer(void *device, const kiln_layer_job *job);

/* Vector j of row i of the sums is that, over k, of the element a[a_rows[i] + a_terms[k]] times the vector at
 * b[b_terms[k] + j * b_step]. */
typedef struct kiln_block {
    int64_t rows, vectors, depth;
    const void *a, *b;
    const int64_t *a_rows, *a_terms, *b_terms;
    int64_t b_step;
    void *sums;
    int64_t pitch;   /* of the sums */
    bool accumulate; /* into what they hold */
} kiln_block;

/* `sum_pairs` takes at most so many variables, and is fastest on multiples of so many terms. */
enum { KILN_MOST_PAIRED = 20, KILN_PAIRED_TERMS = 128 };

/* For one type. */
typedef struct kiln_product_loops {
    int64_t lanes, size; /* of a vector, and the bytes of an element */
    void (*multiply)(const kiln_block *block);
    /* It is fastest where each side has a stride of 1, or of 2 across. */
    void (*copy)(kiln_plane to, kiln_plane from, int64_t rows, int64_t columns);
    /* Fills a panel with `depth` terms of the variables from `first` on, centred and scaled. */
    void (*pack_centred)(const kiln_covariance_job *job, int64_t first, int64_t term, int64_t depth,
                         void *panel);
    /* Writes the sums of each pair of variables over some terms, with the lanes along those. */
    void (*sum_pairs)(const kiln_covariance_job *job, int64_t term, int64_t end, void *sums, int64_t pitch);
    /* Writes the sums of a block that starts at whole vectors, on or below the result's diagonal, to both
     * sides of that. */
    void (*publish)(const kiln_covariance_job *job, const kiln_block *block, int64_t row, int64_t column);
} kiln_product_loops;

/* By whether the type is f64. */
extern const kiln_product_loops *const kiln_product_loops_16[], *const kiln_product_loops_32[],
                                                                    *const kiln_product_loops_64[];

static inline void *kiln_element_at(const kiln_product_loops *loops, const void *first, int64_t offset)
{
    return (char *)first + offset * loops->size;
}

/* The length of equal pieces, none longer than `most`, or than 1 if that is more. */
static inline int64_t kiln_even_piece(int64_t length, int64_t most)
{
    return kiln_divide_up(length, kiln_divide_up(length, kiln_larger(most, 1)));
}

/* Whether so many tasks leave no thread idle for long. */
static inline bool kiln_is_balanced(int64_t tasks, int64_t threads)
{
    return tasks % threads == 0 || tasks >= 16 * threads;
}

#endif
