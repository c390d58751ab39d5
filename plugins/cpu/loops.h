/* The interpreter's vector loops: one table for each instruction set, all built from loops.c. Every loop
 * works on `count` elements, at least one, and its output may be one of its inputs if their widths are the
 * same. */
#ifndef KILN_CPU_LOOPS_H
#define KILN_CPU_LOOPS_H

#include "barriers.h"
#include "chain.h"
#include "filter.h"
#include "products.h"

/* An operation or a conversion. Operands that it does not have must repeat `a`. */
typedef void kiln_apply_loop(void *out, const void *a, const void *b, const void *c, size_t count);

/* totals[i % ring] = op(totals[i % ring], values[i]), in order. The ring is whole vectors, and `count` whole
 * rings. */
typedef void kiln_fold_loop(void *totals, const void *values, size_t ring, size_t count);

/* Keeps the better of each pair (best, where) and (value, index); between equals, the lesser index. */
typedef void kiln_search_loop(void *best, void *where, const void *value, const void *index, size_t count);

/* out[i] = from[i * stride + index[i]] */
typedef void kiln_gather_loop(void *out, const void *from, int64_t stride, const void *index, size_t count);

/* Tables by the width of an index: 0 for i32, 1 for i64. */
enum { KILN_INDEX_WIDTHS = 2 };

/* The loops that move elements of one size, whatever they mean. */
typedef struct kiln_move_loops {
    void (*spread)(void *out, const void *value, size_t count);
    void (*count_up)(void *out, int64_t first, int64_t stride, size_t count);
    void (*load)(void *out, const void *from, int64_t stride, size_t count);
    void (*store)(void *to, int64_t stride, const void *values, size_t count);
    kiln_gather_loop *gather[KILN_INDEX_WIDTHS];
    /* Returns how many it kept. It may write beyond those, but not beyond `count`. */
    size_t (*compress)(void *out, const void *values, const uint8_t *keep, size_t count);
    kiln_scatter_loop *replace;
} kiln_move_loops;

/* For elements of 4 and 8 bytes, move_loops.c has these for a `count` that is whole vectors. */
typedef struct kiln_vector_moves {
    size_t (*compress)(void *out, const void *values, const uint8_t *keep, size_t count);
    void (*store_alternate)(void *to, const void *values, size_t count); /* at a stride of 2 */
} kiln_vector_moves;

/* By size in bytes. */
extern const kiln_vector_moves *const kiln_vector_moves_16[], *const kiln_vector_moves_32[],
                                                                  *const kiln_vector_moves_64[];

/* The loops over operands of one type; NULL where there is no such operation. */
typedef struct kiln_typed_loops {
    kiln_apply_loop *apply[KILN_OP_COUNT];
    kiln_fold_loop *fold[KILN_OP_COUNT];        /* the commonest reductions */
    kiln_apply_loop *convert[KILN_DTYPE_COUNT]; /* by the result's type */
    kiln_search_loop *above[KILN_INDEX_WIDTHS], *below[KILN_INDEX_WIDTHS];
    const kiln_combining_loops *combining;
} kiln_typed_loops;

typedef struct kiln_loops {
    const kiln_typed_loops *typed[KILN_DTYPE_COUNT];
    const kiln_move_loops *move[sizeof(uint64_t) + 1]; /* by size in bytes */
    /* KILN_STEP_CHECK. Returns an index that is out of range, or 0. */
    int64_t (*check[KILN_INDEX_WIDTHS])(void *out, const void *indices, int64_t length, size_t count);
    const kiln_sort_loops *const *sort;
    kiln_apply_loop *const *const *maths; /* the inexact library functions, by type and operation */
    const kiln_chain_loops *const *chain; /* by type */
    const kiln_product_loops *const *products;
    const kiln_filter_loops *const *filters; /* by type */
} kiln_loops;

/* By the bytes in a vector. The wider two exist on x86-64. */
extern const kiln_loops kiln_loops_16, kiln_loops_32, kiln_loops_64;
extern kiln_apply_loop *const *const kiln_maths_loops_16[], *const *const kiln_maths_loops_32[],
                                                                *const *const kiln_maths_loops_64[];

#endif
