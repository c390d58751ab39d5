/* The chains of one float type. Part of chain_loops.c. */

/* clang-format off */
DECLARE_TYPES

#include "../../kernels/cl/vector.cl"

/* No link takes a row of three operands. */
#define FLOATS(id, ...) \
    INLINE __typeof__(__builtin_choose_expr(COMPARES_##id, (TRUTH){0}, (V){0})) FN(id)(V a, V b) { V c = b; __VA_ARGS__ }
#include "kernel/operations.def"

INLINE V FN(SQRT)(V a, V b __attribute__((unused))) { EXACT_1(sqrt) }
INLINE V FN(FMA)(V a, V b, V c) { EXACT_3(fma) }

/* clang-format on */

INLINE T *FN(find)(const chain_run *chain, kiln_link_operand operand, size_t at)
{
    return (T *)chain->values[operand.value].data + (at & (size_t)(ptrdiff_t)operand.moves);
}

INLINE void FN(run_strip)(const chain_run *chain, size_t at, int vectors, bool partial, int n)
{
    V strip[FULL_STRIP];
    EACH_VECTOR strip[j] = K(0);
    for (const kiln_link *link = chain->links + 1;; link++) {
        T *p = FN(find)(chain, link->operand, at);
        const T *other;
        switch ((int)link->code) {
            LINK(KILN_LINK_LOAD, READ(p))
            LINK(KILN_LINK_LOAD_SINGLE, K(*p))
            LINK(KILN_LINK_SQUARE, FN(MULTIPLY)(strip[j], strip[j]))
            KILN_UNARY_LINKS(UNARY_LINK)
            KILN_BINARY_LINKS(BINARY_LINK)
            KILN_FOLDING_LINKS(FOLDING_LINK)
        case KILN_LINK_FMA:
            other = FN(find)(chain, link->other, at);
            EACH_VECTOR strip[j] = FN(FMA)(READ(other), READ(p), strip[j]);
            break;
        case KILN_LINK_FMA_SINGLE:
            other = FN(find)(chain, link->other, at);
            EACH_VECTOR strip[j] = FN(FMA)(READ(other), K(*p), strip[j]);
            break;
        case KILN_LINK_PREFETCH:
            if (chain->traffic != KILN_TRAFFIC_LIGHT)
                EACH_VECTOR PREFETCH((char *)p + PREFETCH_BYTES + j * VECTOR_BYTES);
            break;
        case KILN_LINK_OUTPUT:
            if (!partial && chain->traffic == KILN_TRAFFIC_STREAMING && (uintptr_t)p % VECTOR_BYTES == 0) {
                EACH_VECTOR FN(stream)((T *)__builtin_assume_aligned(p, VECTOR_BYTES) + j * LANES, true,
                                       strip[j]);
                break;
            }
            __attribute__((fallthrough));
        case KILN_LINK_STORE:
            if (partial)
                FN(store_some)(p, 1, n, strip[0]);
            else
                EACH_VECTOR FN(store)(p + j * LANES, strip[j]);
            break;
        case KILN_LINK_END:
            return;
        default:
            __builtin_unreachable();
        }
    }
}

SELDOM void FN(run_partial)(const chain_run *chain, size_t at, size_t n)
{
    FN(run_strip)(chain, at, 1, true, (int)n);
}

static void FN(run)(const kiln_link *links, const kiln_value *values, size_t count, size_t ring,
                    size_t cursor, kiln_traffic traffic)
{
    /* Its address is never given away, so it stays in registers. */
    const chain_run chain = {links, values, ring, cursor, traffic};
    size_t at = 0;
    if (count >= ALIGNED_VECTORS * LANES && links->operand.value) {
        at = -(uintptr_t)FN(find)(&chain, links->operand, 0) % VECTOR_BYTES / sizeof(T);
        if (at)
            FN(run_partial)(&(chain_run){links, values, ring, cursor, traffic}, 0, at);
    }
    for (; at + FULL_STRIP * LANES <= count; at += FULL_STRIP * LANES)
        FN(run_strip)(&chain, at, FULL_STRIP, false, LANES);
    for (; at + LONGEST_RING * LANES <= count; at += LONGEST_RING * LANES)
        FN(run_strip)(&chain, at, LONGEST_RING, false, LANES);
    for (; at + LANES <= count; at += LANES)
        FN(run_strip)(&chain, at, 1, false, LANES);
    if (at < count)
        FN(run_partial)(&(chain_run){links, values, ring, cursor, traffic}, at, count - at);
}

KILN_FOLDING_LINKS(DEFINE_FINISH)

static const kiln_chain_loops CAT(loops_, WIDTH) = {FN(run), {KILN_FOLDING_LINKS(LIST_FINISH)}};

#undef WIDTH
#undef SUFFIX
