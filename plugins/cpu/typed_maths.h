/* The inexact functions of one float type, and their table. Part of maths_loops.c. */

/* clang-format off */
DECLARE_TYPES

#include "../../kernels/cl/vector.cl"
#ifdef OWN_MATHS
#include "../../kernels/cl/maths.cl"
#include "../../kernels/cl/maths_exp.cl"
#include "../../kernels/cl/maths_log.cl"
#include "../../kernels/cl/maths_sin.cl"
#include "../../kernels/cl/maths_special.cl"
#endif

SELDOM void FN(last)(kiln_apply_loop *loop, T *out, const T *a, const T *b, i32 count)
{
    V first = PICK(FIRST_LANES(count), FN(load_some)(a, 1, count), K(*a));
    V second = PICK(FIRST_LANES(count), FN(load_some)(b, 1, count), K(*b));
    loop(&first, &first, &second, &second, LANES);
    FN(store_some)(out, 1, count, first);
}

#define LIBRARY(id, name, signature, cost, source, own) \
    IF_INEXACT_##source(DEFINE_LOOP(name, BODY(OWN_##own, source, ARITY_##signature, name)))
#include "kernel/operations.def"

static kiln_apply_loop *const CAT(loops_, WIDTH)[KILN_OP_COUNT] = {
#define LIBRARY(id, name, signature, cost, source, own) IF_INEXACT_##source([KILN_OP_##id] = FN(loop_##name),)
#include "kernel/operations.def"
};
/* clang-format on */

#undef WIDTH
#undef SUFFIX
