/* Runs chains, for one instruction set. */
#include "chain.h"
#include "kernel_words.h"

enum {
/* Vectors in a full strip: half the registers. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
    FULL_STRIP = 16,
#else
    FULL_STRIP = 8,
#endif
    LONGEST_RING = 4,
    /* Far enough ahead to cover a trip to memory; twice as far gains nothing. */
    PREFETCH_BYTES = 4096,
    /* Lining stores up costs a short vector and some short strips, which a block of this many repays. */
    ALIGNED_VECTORS = 64
};

enum {
#define OPERATION(id, name, signature, cost)                                                                 \
    COMPARES_##id = KILN_SIGNATURE_##signature == KILN_SIGNATURE_COMPARE,
#include "kernel/operations.def"
};

typedef struct chain_run {
    const kiln_link *links;
    const kiln_value *values;
    size_t ring, cursor;
    kiln_traffic traffic;
} chain_run;

/* In these, `strip` holds `vectors` vectors, of which the last has only `n` lanes if it is `partial`. */
#define EACH_VECTOR UNROLLED for (int j = 0; j < vectors; j++)
#define READ(p) (partial ? FN(load_some)(p, 1, n) : FN(load)((p) + j * LANES))
#define LINK(code, value)                                                                                    \
    case code:                                                                                               \
        EACH_VECTOR strip[j] = value;                                                                        \
        break;
#define UNARY_LINK(id) LINK(KILN_LINK_##id, FN(id)(strip[j], K(0)))
#define BINARY_LINK(id)                                                                                      \
    LINK(KILN_LINK_##id, FN(id)(strip[j], READ(p)))                                                          \
    LINK(KILN_LINK_##id + KILN_LINK_SINGLE, FN(id)(strip[j], K(*p)))                                         \
    LINK(KILN_LINK_##id + KILN_LINK_REVERSED, FN(id)(READ(p), strip[j]))                                     \
    LINK(KILN_LINK_##id + KILN_LINK_REVERSED + KILN_LINK_SINGLE, FN(id)(K(*p), strip[j]))

/* Each of the ring's vectors takes every `turn`-th vector of the strip. */
#define FOLD_TURNS(id, turn)                                                                                 \
    UNROLLED for (int k = 0; k < LEAST(turn, vectors); k++)                                                  \
    {                                                                                                        \
        T *slot = p + ((chain->cursor + at) / LANES + k) % turn * LANES;                                     \
        V before = FN(load)(slot), total = before;                                                           \
        UNROLLED for (int j = k; j < vectors; j += turn) total = FN(id)(total, strip[j]);                    \
        FN(store)(slot, partial ? PICK(FIRST_LANES(n), total, before) : total);                              \
    }
#define FOLDING_LINK(id)                                                                                     \
    case KILN_LINK_FOLD_##id:                                                                                \
        if (chain->ring == LANES) {                                                                          \
            FOLD_TURNS(id, 1)                                                                                \
        } else if (chain->ring == 2 * LANES) {                                                               \
            FOLD_TURNS(id, 2)                                                                                \
        } else {                                                                                             \
            FOLD_TURNS(id, LONGEST_RING)                                                                     \
        }                                                                                                    \
        break;

/* The halving of kernel.h: first among the vectors, from the head of the queue, and then among the lanes. */
#define DEFINE_FINISH(id)                                                                                    \
    static void FN(finish_##id)(void *out, const void *totals, size_t ring, size_t cursor)                   \
    {                                                                                                        \
        V queue[LONGEST_RING];                                                                               \
        UNROLLED for (size_t k = 0; k < LONGEST_RING; k++) queue[k] =                                        \
            FN(load)((const T *)totals + ((cursor + k * LANES) & (ring - 1)));                               \
        V total = ring == LANES       ? queue[0]                                                             \
                  : ring == 2 * LANES ? FN(id)(queue[0], queue[1])                                           \
                                      : FN(id)(FN(id)(queue[0], queue[2]), FN(id)(queue[1], queue[3]));      \
        UNROLLED for (int half = LANES / 2; half > 0; half /= 2) total =                                     \
            FN(id)(total, FN(swap)(total, half));                                                            \
        *(T *)out = total[0];                                                                                \
    }
#define LIST_FINISH(id) [KILN_OP_##id] = FN(finish_##id),

#define WIDTH 32
#define SUFFIX f
#include "typed_chain.h"

#define WIDTH 64
#define SUFFIX
#include "typed_chain.h"

const kiln_chain_loops *const CAT(kiln_chain_loops_,
                                  VECTOR_BYTES)[] = {[KILN_F32] = &loops_32, [KILN_F64] = &loops_64};
