/* The loops of one type V, and their table. Part of loops.c, which includes it once for each type. */

INLINE U TYPED(bits)(V value)
{
    U bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE V TYPED(from_bits)(U bits)
{
    V value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE V TYPED(pick)(bool truth, V chosen, V other)
{
    return truth ? chosen : other;
}

#define ROW DEFINE_LOOP
#define LIBRARY_ROW(id, name, signature, source) DEFINE_##source(id, name, signature)
#include "typed_rows.h"

#ifndef IS_BOOL
/* From an integer, the result's sign makes no difference to its bits. */
DEFINE_CONVERSION(U8, uint8_t)
DEFINE_CONVERSION(U16, uint16_t)
DEFINE_CONVERSION(U32, uint32_t)
DEFINE_CONVERSION(U64, uint64_t)
DEFINE_CONVERSION(F32, float)
DEFINE_CONVERSION(F64, double)
#ifdef FLOAT_LETTER
DEFINE_CONVERSION(I8, int8_t)
DEFINE_CONVERSION(I16, int16_t)
DEFINE_CONVERSION(I32, int32_t)
DEFINE_CONVERSION(I64, int64_t)
DEFINE_FOLD(FMAX)
DEFINE_FOLD(FMIN)
#define TO_SIGNED(width) TYPED(convert_I##width)
#else
#define TO_SIGNED(width) TYPED(convert_U##width)
#endif
DEFINE_SEARCH(ABOVE, 32)
DEFINE_SEARCH(ABOVE, 64)
DEFINE_SEARCH(BELOW, 32)
DEFINE_SEARCH(BELOW, 64)
#endif

#include "typed_scatter.h"
#ifdef IS_WIDE
DEFINE_FOLD(ADD)
DEFINE_FOLD(MAXIMUM)
DEFINE_FOLD(MINIMUM)
#include "typed_scans.h"
#endif

/* clang-format off */
static const kiln_typed_loops TYPED(loops) = {
#ifdef IS_WIDE
    .combining = &TYPED(combining),
#endif
    .apply = {
#define ROW(id, ...) [KILN_OP_##id] = TYPED(loop_##id),
#define LIBRARY_ROW(id, name, signature, source) LIST_##source(id)
#include "typed_rows.h"
    },
#ifdef IS_WIDE
    .fold = {
        [KILN_OP_ADD] = TYPED(fold_ADD), [KILN_OP_MAXIMUM] = TYPED(fold_MAXIMUM), [KILN_OP_MINIMUM] = TYPED(fold_MINIMUM),
#ifdef FLOAT_LETTER
        [KILN_OP_FMAX] = TYPED(fold_FMAX), [KILN_OP_FMIN] = TYPED(fold_FMIN),
#endif
    },
#endif
#ifndef IS_BOOL
    .convert = {
        [KILN_I8] = TO_SIGNED(8), [KILN_I16] = TO_SIGNED(16), [KILN_I32] = TO_SIGNED(32),
        [KILN_I64] = TO_SIGNED(64), [KILN_U8] = TYPED(convert_U8), [KILN_U16] = TYPED(convert_U16),
        [KILN_U32] = TYPED(convert_U32), [KILN_U64] = TYPED(convert_U64), [KILN_F32] = TYPED(convert_F32),
        [KILN_F64] = TYPED(convert_F64),
    },
    .above = {TYPED(search_ABOVE32), TYPED(search_ABOVE64)},
    .below = {TYPED(search_BELOW32), TYPED(search_BELOW64)},
#endif
};
/* clang-format on */

#ifdef IS_UNSIGNED
static void TYPED(spread)(void *out, const void *value, size_t count)
{
    V same = *(const V *)value;
    EACH (i)
        ((V *)out)[i] = same;
}

static void TYPED(count_up)(void *out, int64_t first, int64_t stride, size_t count)
{
    EACH (i)
        ((V *)out)[i] = K(first) + UK(i) * K(stride);
}

/* Reversed arrays and the parts of complex ones get loops of their own, which vectorise. */
static void TYPED(load)(void *out, const void *from, int64_t stride, size_t count)
{
    V *to = out;
    const V *source = from;
    if (stride == 1) {
        memcpy(out, from, count * sizeof(V));
    } else if (stride == -1) {
        EACH (i)
            to[i] = *(source - i);
    } else if (stride == 2) {
        EACH (i)
            to[i] = source[2 * i];
    } else {
        EACH (i)
            to[i] = source[(int64_t)i * stride];
    }
}

static void TYPED(store)(void *to, int64_t stride, const void *values, size_t count)
{
    if (stride == 1) {
        memmove(to, values, count * sizeof(V));
        return;
    }
    size_t done = stride == 2 ? IN_VECTORS(count) : 0;
    if (done)
        VECTOR_MOVES->store_alternate(to, values, done);
    for (size_t i = done; i < count; i++)
        ((V *)to)[(int64_t)i * stride] = ((const V *)values)[i];
}

static void TYPED(gather32)(void *out, const void *from, int64_t stride, const void *index, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((V *)out)[i] = ((const V *)from)[(int64_t)i * stride + ((const int32_t *)index)[i]];
}

static void TYPED(gather64)(void *out, const void *from, int64_t stride, const void *index, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((V *)out)[i] = ((const V *)from)[(int64_t)i * stride + ((const int64_t *)index)[i]];
}

static size_t TYPED(compress)(void *out, const void *values, const uint8_t *keep, size_t count)
{
    size_t done = IN_VECTORS(count);
    size_t kept = done ? VECTOR_MOVES->compress(out, values, keep, done) : 0;
    for (size_t i = done; i < count; i++) {
        ((V *)out)[kept] = ((const V *)values)[i];
        kept += keep[i] != 0;
    }
    return kept;
}

static const kiln_move_loops TYPED(moves) = {
    TYPED(spread),   TYPED(count_up),          TYPED(load), TYPED(store), {TYPED(gather32), TYPED(gather64)},
    TYPED(compress), .replace = TYPED(replace)};
#endif

#undef SUFFIX
#undef IS_WIDE
#undef V
#undef U
#undef FLOAT_LETTER
#undef TO_SIGNED
#undef IS_BOOL
#undef IS_SIGNED
#undef IS_UNSIGNED
#undef IS_F32
#undef IS_U64
