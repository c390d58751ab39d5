/* The sorting loops for one instruction set. The build compiles this file once for each, as it does loops.c.
 */
#include "barriers.h"
#include "vectors.h"

#include <string.h>

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define ALWAYS static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")

/* A name of the present expansion: sort32 for SIZED(sort). */
#define SIZED(name) PASTE(name, WIDTH)
#define R PASTE(PASTE(int, WIDTH), _t)  /* a rank */
#define U PASTE(PASTE(uint, WIDTH), _t) /* a key's bits */
#define LANES (KILN_VECTOR_BYTES * 8 / WIDTH)

enum {
    /* Vectors that the network sorts at once: as many as x86-64 has registers of that width. */
    NETWORK_VECTORS = KILN_VECTOR_BYTES == 64 ? 32 : 16,
    /* Vectors that a partition reads between two choices of a side: two such lots fill half the registers. */
    PARTITION_VECTORS = NETWORK_VECTORS / 4,
    /* A range of this many ranks is worth a pivot from a larger sample. */
    LARGE_RANGE = 8192,
    /* Levels beyond twice the logarithm of the count, after which the samples are taken to be misleading. */
    SPARE_LEVELS = 4
};

#define WIDTH 32
#include "typed_quicksort.h"
#include "typed_ranks.h"
#undef WIDTH

/* NOLINTBEGIN(readability-duplicate-include): the same text, for another width */
#define WIDTH 64
#include "typed_quicksort.h"
#include "typed_ranks.h"
/* NOLINTEND(readability-duplicate-include) */

const kiln_sort_loops *const PASTE(kiln_sort_loops_, KILN_VECTOR_BYTES)[2] = {&loops32, &loops64};
