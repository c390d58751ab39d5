/* The interpreter's loops of inexact functions, for one instruction set. They are built from the sources that
 * generated kernels include, so both tiers run the same routines. */
#include "kernel_words.h"
#include "loops.h"

#define ARITY_UNARY 1
#define ARITY_BINARY 2
#define BODY(own, source, arity, name) own(source, arity, name)
#define IF_INEXACT_EXACT(...)
#define IF_INEXACT_VECTOR(...) __VA_ARGS__
#define IF_INEXACT_SCALAR(...) __VA_ARGS__

/* The last vector is padded with its first element, so that the padding takes no slow path of its own. It
 * goes through the same code as the others, which therefore exists once. */
#define DEFINE_LOOP(name, body)                                                                              \
    INLINE V FN(name)(V a, V b __attribute__((unused)))                                                      \
    {                                                                                                        \
        body                                                                                                 \
    }                                                                                                        \
    static void FN(loop_##name)(void *out, const void *a, const void *b, const void *c, size_t count)        \
    {                                                                                                        \
        (void)c;                                                                                             \
        for (size_t i = 0; i < count; i += LANES) {                                                          \
            const T *first = (const T *)a + i, *second = (const T *)b + i;                                   \
            i32 left = (i32)(count - i);                                                                     \
            if (__builtin_expect(left >= LANES, 1))                                                          \
                FN(store)((T *)out + i, FN(name)(FN(load)(first), FN(load)(second)));                        \
            else                                                                                             \
                FN(last)(FN(loop_##name), (T *)out + i, first, second, left);                                \
        }                                                                                                    \
    }

#define WIDTH 32
#define SUFFIX f
#include "typed_maths.h"

#define WIDTH 64
#define SUFFIX
#include "typed_maths.h"

kiln_apply_loop *const *const CAT(kiln_maths_loops_,
                                  VECTOR_BYTES)[] = {[KILN_F32] = loops_32, [KILN_F64] = loops_64};
