/* The interpreter's loops for one instruction set. The build compiles this file once for each, with its flags
 * and with KILN_VECTOR_BYTES; the compiler vectorises the loops. */
#include "loops.h"
#include "vectors.h"

#include <math.h>
#include <string.h>

/* The bodies in operations.def rely on C's narrowing on return. */
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define UNUSED __attribute__((unused))
#define INLINE static inline __attribute__((always_inline)) UNUSED
#define EACH(i) _Pragma("omp simd") for (size_t i = 0; i < count; i++)

/* The elements that fill whole vectors, if those of this size have kiln_vector_moves; else 0. */
#define IN_VECTORS(count) (sizeof(V) < 4 ? 0 : (count) & -(KILN_VECTOR_BYTES / sizeof(V)))
#define VECTOR_MOVES JOIN(kiln_vector_moves_, KILN_VECTOR_BYTES)[sizeof(V)]

/* A name of the present expansion: add_f32 for TYPED(add). */
#define TYPED(name) JOIN(name, SUFFIX)

enum {
#define OPERATION(id, name, signature, cost) SIGNATURE_OF_##id = KILN_SIGNATURE_##signature,
#include "kernel/operations.def"
};

/* The vocabulary of operations.def, for scalars. C widens narrow operands to int, so values are cut back to V
 * wherever the difference could show, and UK makes a product unsigned. */
#define K(x) ((V)(x))
#define UK(x) ((U)(x) + 0U)
#define WIDTH (8 * (int)sizeof(V))
#define BITS(v) TYPED(bits)(v)
#define FROM_BITS(u) TYPED(from_bits)(u)
#define LT(v, w) (K(v) < K(w))
#define LE(v, w) (K(v) <= K(w))
#define EQ(v, w) (K(v) == K(w))
#define NE(v, w) (K(v) != K(w))
#define NOT(t) (!(t))
#define PICK(t, v, w) TYPED(pick)(t, v, w)
#define LESSER(a, b) PICK(LT(a, b), a, b)
#define GREATER(a, b) PICK(LT(b, a), a, b)
#define SHORT_CUT_from_half
#define SHORT_CUT_to_half
#define SHIFT_ALL(u, v) ((U)(u) >> (v))
#define UNROLLED _Pragma("GCC unroll 16")
/* Floats divide in vectors, and exactly enough while they have more digits than the integers. */
#define QUOTIENT(v, w)                                                                                       \
    (WIDTH < 32    ? K((int)((float)(v) / (float)(w)))                                                       \
     : WIDTH == 32 ? K((double)(v) / (double)(w))                                                            \
                   : K((v) / (w)))
#define WIDE_PRODUCT(v, w) ((uint64_t)(uint32_t)(v) * (uint32_t)(w))
#define LOW_PRODUCT(u, w) ((u)*1U * (w))
#define HIGH_PRODUCT(u, w)                                                                                   \
    ((U)(WIDTH < 32    ? (uint32_t)(u) * (uint32_t)(w) >> WIDTH % 32                                         \
         : WIDTH == 32 ? WIDE_PRODUCT(u, w) >> 32                                                            \
                       : high_product_64(u, w)))

/* By halves, which vectorise. */
INLINE uint64_t high_product_64(uint64_t a, uint64_t b)
{
    uint64_t crossing = WIDE_PRODUCT(a >> 32, b) + (WIDE_PRODUCT(a, b) >> 32);
    return WIDE_PRODUCT(a >> 32, b >> 32) + (crossing >> 32) +
           ((WIDE_PRODUCT(a, b >> 32) + (uint32_t)crossing) >> 32);
}

#include "../../kernels/cl/philox.cl"

/* uint8_t, which holds a truth, if the operation has that signature; else V. */
#define TRUTH_IF(id, signature)                                                                              \
    __typeof__(__builtin_choose_expr((int)SIGNATURE_OF_##id == (int)KILN_SIGNATURE_##signature, (uint8_t)0,  \
                                     K(0)))

#define LOOP_HEAD(name)                                                                                      \
    static void name(void *out, const void *a, const void *b UNUSED, const void *c UNUSED, size_t count)

#define DEFINE_LOOP(id, ...)                                                                                 \
    INLINE TRUTH_IF(id, COMPARE) TYPED(body_##id)(TRUTH_IF(id, CHOOSE) a, V b UNUSED,                        \
                                                  V c UNUSED){__VA_ARGS__} LOOP_HEAD(TYPED(loop_##id))       \
    {                                                                                                        \
        TRUTH_IF(id, COMPARE) *result = out;                                                                 \
        const TRUTH_IF(id, CHOOSE) *first = a;                                                               \
        EACH (i)                                                                                             \
            result[i] = TYPED(body_##id)(first[i], ((const V *)b)[i], ((const V *)c)[i]);                    \
    }

/* The exact library functions; maths_loops.c has the others. FLOAT_LETTER is the f of sqrtf. */
#define OPERANDS_UNARY (a)
#define OPERANDS_TERNARY (a, b, c)
#define CALL(function, operands) function operands
#define DEFINE_EXACT(id, name, signature)                                                                    \
    DEFINE_LOOP(id, return CALL(JOIN(name, FLOAT_LETTER), OPERANDS_##signature);)
#define DEFINE_VECTOR(id, name, signature)
#define DEFINE_SCALAR(id, name, signature)
#define LIST_EXACT(id) ROW(id)
#define LIST_VECTOR(id)
#define LIST_SCALAR(id)

#define DEFINE_CONVERSION(dtype, type)                                                                       \
    LOOP_HEAD(TYPED(convert_##dtype))                                                                        \
    {                                                                                                        \
        EACH (i)                                                                                             \
            ((type *)out)[i] = (type)((const V *)a)[i];                                                      \
    }

/* One vector of totals at a time, which stays in a register. */
#define DEFINE_FOLD(id)                                                                                      \
    static void TYPED(fold_##id)(void *totals, const void *values, size_t ring, size_t length)               \
    {                                                                                                        \
        enum { count = KILN_VECTOR_BYTES / sizeof(V) };                                                      \
        for (size_t start = 0; start < ring; start += count) {                                               \
            V held[count];                                                                                   \
            memcpy(held, (V *)totals + start, sizeof held);                                                  \
            for (size_t at = start; at < length; at += ring)                                                 \
                EACH (i)                                                                                     \
                    held[i] = TYPED(body_##id)(held[i], ((const V *)values)[at + i], 0);                     \
            memcpy((V *)totals + start, held, sizeof held);                                                  \
        }                                                                                                    \
    }

#define DEFINE_SEARCH(id, width)                                                                             \
    static void TYPED(search_##id##width)(void *best, void *where, const void *value, const void *index,     \
                                          size_t count)                                                      \
    {                                                                                                        \
        EACH (i) {                                                                                           \
            V held = ((V *)best)[i], met = ((const V *)value)[i];                                            \
            int##width##_t held_at = ((int##width##_t *)where)[i],                                           \
                           met_at = ((const int##width##_t *)index)[i];                                      \
            bool take =                                                                                      \
                TYPED(body_##id)(met, held, 0) | (!TYPED(body_##id)(held, met, 0) & (met_at < held_at));     \
            ((V *)best)[i] = take ? met : held;                                                              \
            ((int##width##_t *)where)[i] = take ? met_at : held_at;                                          \
        }                                                                                                    \
    }

/* Each expansion below defines a type and includes typed_loops.h, which undefines it again. */
#define SUFFIX _bool
#define V uint8_t
#define U uint8_t
#define IS_BOOL
#include "typed_loops.h"

#define SUFFIX _i8
#define V int8_t
#define U uint8_t
#define IS_SIGNED
#include "typed_loops.h"

#define SUFFIX _i16
#define V int16_t
#define U uint16_t
#define IS_SIGNED
#include "typed_loops.h"

#define SUFFIX _i32
#define IS_WIDE
#define V int32_t
#define U uint32_t
#define IS_SIGNED
#include "typed_loops.h"

#define SUFFIX _i64
#define IS_WIDE
#define V int64_t
#define U uint64_t
#define IS_SIGNED
#include "typed_loops.h"

#define SUFFIX _u8
#define V uint8_t
#define U uint8_t
#define IS_UNSIGNED
#include "typed_loops.h"

#define SUFFIX _u16
#define V uint16_t
#define U uint16_t
#define IS_UNSIGNED
#include "typed_loops.h"

#define SUFFIX _u32
#define IS_WIDE
#define V uint32_t
#define U uint32_t
#define IS_UNSIGNED
#include "typed_loops.h"

#define SUFFIX _u64
#define IS_WIDE
#define V uint64_t
#define U uint64_t
#define IS_UNSIGNED
#define IS_U64
#include "typed_loops.h"

#define SUFFIX _f32
#define IS_WIDE
#define V float
#define U uint32_t
#define FLOAT_LETTER f
#define IS_F32
#include "typed_loops.h"

#define SUFFIX _f64
#define IS_WIDE
#define V double
#define U uint64_t
#define FLOAT_LETTER
#include "typed_loops.h"

#define DEFINE_CHECK(bits)                                                                                   \
    static int64_t check_##bits(void *out, const void *indices, int64_t length, size_t count)                \
    {                                                                                                        \
        uint##bits##_t bad = 0, end = (uint##bits##_t)length;                                                \
        _Pragma("omp simd reduction(max : bad)") for (size_t i = 0; i < count; i++)                          \
        {                                                                                                    \
            int##bits##_t given = ((const int##bits##_t *)indices)[i];                                       \
            uint##bits##_t position = (uint##bits##_t)given + (given < 0 ? end : 0);                         \
            uint##bits##_t culprit = position < end ? 0 : (uint##bits##_t)given;                             \
            ((uint##bits##_t *)out)[i] = position < end ? position : 0;                                      \
            bad = culprit > bad ? culprit : bad;                                                             \
        }                                                                                                    \
        return (int##bits##_t)bad;                                                                           \
    }
DEFINE_CHECK(32)
DEFINE_CHECK(64)

const kiln_loops JOIN(kiln_loops_, KILN_VECTOR_BYTES) = {
    .typed = {[KILN_BOOL] = &loops_bool,
              [KILN_I8] = &loops_i8,
              [KILN_I16] = &loops_i16,
              [KILN_I32] = &loops_i32,
              [KILN_I64] = &loops_i64,
              [KILN_U8] = &loops_u8,
              [KILN_U16] = &loops_u16,
              [KILN_U32] = &loops_u32,
              [KILN_U64] = &loops_u64,
              [KILN_F32] = &loops_f32,
              [KILN_F64] = &loops_f64},
    .move = {[1] = &moves_u8, [2] = &moves_u16, [4] = &moves_u32, [8] = &moves_u64},
    .check = {check_32, check_64},
    .chain = JOIN(kiln_chain_loops_, KILN_VECTOR_BYTES),
    .maths = JOIN(kiln_maths_loops_, KILN_VECTOR_BYTES),
    .products = JOIN(kiln_product_loops_, KILN_VECTOR_BYTES),
    .filters = JOIN(kiln_filter_loops_, KILN_VECTOR_BYTES),
    .sort = JOIN(kiln_sort_loops_, KILN_VECTOR_BYTES),
};
