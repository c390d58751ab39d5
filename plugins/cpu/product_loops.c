/* The loops of products.h, in the words of generated kernels, for one instruction set. */
#include "kernel_words.h"
#include "matrices.h"
#include "products.h"

/* A tile and a row of `b` fill the registers. One that is a single vector wide needs more rows to keep the
 * multipliers busy. */
#define TILE_VECTORS (VECTOR_BYTES == 64 ? 4 : 2)
enum { TILE_ROWS = 6, NARROW_TILE_ROWS = 9 };

/* A run of one variable's terms stays in registers while it meets those of the others. */
enum { RUN_VECTORS = KILN_PAIRED_TERMS * sizeof(float) / KILN_CPU_ALIGNMENT };

#define WIDTH 32
#define SUFFIX f
#include "typed_products.h"

#define WIDTH 64
#define SUFFIX
#include "typed_products.h"

const kiln_product_loops *const CAT(kiln_product_loops_, VECTOR_BYTES)[] = {&products_32, &products_64};

/* Sums in progress at once: what two multipliers with a latency of four need to keep busy. */
enum { SMALL_SUMS = 8 };

#define WIDTH 32
#include "typed_matrices.h"

#define WIDTH 64
#include "typed_matrices.h"

const kiln_matrix_loops *const CAT(kiln_matrix_loops_, VECTOR_BYTES)[] = {&matrices_32, &matrices_64};
