/* Spells a cast as steps, so that its edge cases have one result on every backend. */
#include "eval/draft.h"

#include <math.h>

/* Machines convert between floats and narrow integers by way of i32, and compilers need telling. */
static int convert(kiln_draft *draft, int value, kiln_dtype type)
{
    kiln_dtype from = draft->steps[value].type;
    if ((kiln_dtype_is(from, KILN_CLASS_FLOAT) && kiln_dtypes[type].size < 4) ||
        (kiln_dtype_is(type, KILN_CLASS_FLOAT) && kiln_dtypes[from].size < 4))
        value = kiln_draft_retype(draft, KILN_STEP_CONVERT, value, KILN_I32);
    return kiln_draft_retype(draft, KILN_STEP_CONVERT, value, type);
}

static int bitcast(kiln_draft *draft, int value, kiln_dtype type)
{
    return kiln_draft_retype(draft, KILN_STEP_BITCAST, value, type);
}

static int binary(kiln_draft *draft, kiln_op op, int a, int b)
{
    return kiln_draft_apply(draft, op, a, b, 0);
}

/* Out of range gives the nearest end, and NaN gives 0. */
static int saturate(kiln_draft *draft, int value, kiln_dtype from, kiln_dtype to)
{
    bool is_signed = kiln_dtype_is(to, KILN_CLASS_SIGNED);
    double beyond = ldexp(1, 8 * kiln_dtypes[to].size - is_signed);
    int low = kiln_draft_constant(draft, from, kiln_float_bits(from, is_signed ? -beyond : 0));
    if (kiln_dtypes[to].size < kiln_dtypes[from].size) { /* both ends are exact floats */
        if (is_signed)
            value = kiln_draft_apply(draft, KILN_OP_WHERE, binary(draft, KILN_OP_EQUAL, value, value), value,
                                     kiln_draft_constant(draft, from, 0));
        int top = kiln_draft_constant(draft, from, kiln_float_bits(from, beyond - 1));
        return convert(draft,
                       binary(draft, KILN_OP_LESSER_OR_SECOND,
                              binary(draft, KILN_OP_GREATER_OR_SECOND, value, low), top),
                       to);
    }
    int high = kiln_draft_constant(draft, from, kiln_float_bits(from, beyond));
    int raised = binary(draft, KILN_OP_MAXIMUM, value, low);
    int fits = binary(draft, KILN_OP_LESS, raised, high);
    int safe = kiln_draft_apply(draft, KILN_OP_WHERE, fits, raised, kiln_draft_constant(draft, from, 0));
    int highest = kiln_draft_constant(draft, to, kiln_dtypes[to].highest);
    int over = binary(draft, KILN_OP_LESS_EQUAL, high, value);
    return kiln_draft_apply(draft, KILN_OP_WHERE, over, highest, convert(draft, safe, to));
}

/* An f64 as an f32, rounded to odd, so that rounding it again to f16 is as rounding once. */
static int narrow_to_odd(kiln_draft *draft, int value)
{
    int narrow = convert(draft, value, KILN_F32), back = convert(draft, narrow, KILN_F64);
    int size = kiln_draft_apply(draft, KILN_OP_ABSOLUTE, value, 0, 0);
    int overshot = binary(draft, KILN_OP_LESS, size, kiln_draft_apply(draft, KILN_OP_ABSOLUTE, back, 0, 0));
    int inexact = binary(draft, KILN_OP_NOT_EQUAL, back, value);
    int bits = bitcast(draft, narrow, KILN_U32);
    bits = binary(draft, KILN_OP_SUBTRACT, bits, kiln_draft_cast(draft, overshot, KILN_BOOL, KILN_U32));
    bits = binary(draft, KILN_OP_OR, bits, kiln_draft_cast(draft, inexact, KILN_BOOL, KILN_U32));
    return bitcast(draft, bits, KILN_F32);
}

int kiln_draft_cast(kiln_draft *draft, int value, kiln_dtype from, kiln_dtype to)
{
    kiln_dtype lane = kiln_dtypes[to].lane;
    if (from == KILN_BOOL) {
        int one = kiln_draft_constant(draft, lane, kiln_dtypes[to].one);
        return kiln_draft_apply(draft, KILN_OP_WHERE, value, one, kiln_draft_constant(draft, lane, 0));
    }
    if (from == KILN_F16) {
        value = bitcast(draft, convert(draft, value, KILN_U32), KILN_F32);
        value = kiln_draft_apply(draft, KILN_OP_FROM_HALF, value, 0, 0);
        from = KILN_F32;
    }
    if (to == KILN_BOOL)
        return binary(draft, KILN_OP_NOT_EQUAL, value, kiln_draft_constant(draft, from, 0));
    if (to == KILN_F16) {
        value = from == KILN_F64 ? narrow_to_odd(draft, value) : convert(draft, value, KILN_F32);
        value = kiln_draft_apply(draft, KILN_OP_TO_HALF, value, 0, 0);
        return convert(draft, bitcast(draft, value, KILN_U32), KILN_U16);
    }
    if (kiln_dtype_is(from, KILN_CLASS_FLOAT) && kiln_dtype_is(to, KILN_CLASS_INTEGER))
        return saturate(draft, value, from, to);
    return convert(draft, value, to);
}
