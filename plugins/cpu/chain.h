/* Chains: runs of float arithmetic that the interpreter does without a trip through memory for each step.
 *
 * A chain works through a block a strip at a time. The strip is a few vectors that stay in the processor's
 * registers, like the accumulator of an early computer, and each link changes it with at most two operands.
 */
#ifndef KILN_CPU_CHAIN_H
#define KILN_CPU_CHAIN_H

#include "kernel/operation.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The longest strip: half the registers of AVX-512. */
#define KILN_STRIP_BYTES 1024

/* What the interpreter keeps for each instruction while it runs. */
typedef struct kiln_value {
    char *data;
    uint64_t cell; /* holds a single value */
} kiln_value;

/* The rows of operations.def that have links. Those that fold are binary too. */
#define KILN_UNARY_LINKS(X) X(NEGATE) X(ABSOLUTE) X(SQRT)
#define KILN_FOLDING_LINKS(X) X(ADD) X(MAXIMUM) X(MINIMUM)
#define KILN_BINARY_LINKS(X) KILN_FOLDING_LINKS(X) X(SUBTRACT) X(MULTIPLY) X(DIVIDE)

/* What is added to a code: for an operand that is one value for all positions, and for one that comes first.
 */
enum { KILN_LINK_SINGLE = 1, KILN_LINK_REVERSED = 2 };

/* clang-format off */
typedef enum kiln_link_code {
    KILN_LINK_END,
    KILN_LINK_LOAD, KILN_LINK_LOAD_SINGLE,
    KILN_LINK_STORE,
    KILN_LINK_OUTPUT, /* a store to a buffer, of what the kernel does not read again */
    KILN_LINK_PREFETCH, /* all arrays pass through the same instructions, so the processor foresees little */
    KILN_LINK_SQUARE,
    KILN_LINK_FMA, KILN_LINK_FMA_SINGLE, /* adds the product of the other operand and this one */
#define KILN_CODE(id) KILN_LINK_##id,
    KILN_UNARY_LINKS(KILN_CODE)
#undef KILN_CODE
#define KILN_CODE(id) KILN_LINK_##id, KILN_LINK_LAST_##id = KILN_LINK_##id + KILN_LINK_SINGLE + KILN_LINK_REVERSED,
    KILN_BINARY_LINKS(KILN_CODE)
#undef KILN_CODE
#define KILN_CODE(id) KILN_LINK_FOLD_##id, /* into the ring that is its operand */
    KILN_FOLDING_LINKS(KILN_CODE)
#undef KILN_CODE
} kiln_link_code;
/* clang-format on */

typedef struct kiln_link_operand {
    uint32_t value;
    int32_t
        moves; /* all ones for a block; 0 for a single value, or a temporary, which holds just the strip */
} kiln_link_operand;

typedef struct kiln_link {
    kiln_link_code code;
    kiln_link_operand operand, other;
} kiln_link;

/* How much a launch moves: little enough for the caches; so much that loads are worth fetching ahead; or
 * so much that results bypass the cache too. */
typedef enum kiln_traffic { KILN_TRAFFIC_LIGHT, KILN_TRAFFIC_HEAVY, KILN_TRAFFIC_STREAMING } kiln_traffic;

/* Runs a chain over a block. The first link is an END, whose operand is the store to line up with the cache,
 * or 0 if there is none. The rest is as in kiln_frame; a ring is 1, 2 or 4 vectors. */
typedef void kiln_chain_loop(const kiln_link *links, const kiln_value *values, size_t count, size_t ring,
                             size_t cursor, kiln_traffic traffic);

/* The one total of such a ring. */
typedef void kiln_finish_loop(void *out, const void *totals, size_t ring, size_t cursor);

typedef struct kiln_chain_loops {
    kiln_chain_loop *run;
    kiln_finish_loop *finish[KILN_OP_COUNT];
} kiln_chain_loops;

/* By type. */
extern const kiln_chain_loops *const kiln_chain_loops_16[], *const kiln_chain_loops_32[],
                                                                *const kiln_chain_loops_64[];

#endif
