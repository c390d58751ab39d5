/* The vector moves of one width. Part of move_loops.c. */

/* clang-format off */
DECLARE_TYPES

#include "../../kernels/cl/vector.cl"
/* clang-format on */

static size_t FN(compress)(void *out, const void *values, const uint8_t *keep, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i += LANES) {
        VEC(u8) bytes;
        __builtin_memcpy(&bytes, keep + i, sizeof bytes);
        kept += FN(pack)((T *)out + kept, LANES, TO_TRUTH(bytes), FN(load)((const T *)values + i));
    }
    return kept;
}

static void FN(store_alternate)(void *to, const void *values, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        FN(store_near)((T *)to + 2 * i, 2, FN(load)((const T *)values + i));
}

static const kiln_vector_moves CAT(moves_, WIDTH) = {FN(compress), FN(store_alternate)};

#undef WIDTH
