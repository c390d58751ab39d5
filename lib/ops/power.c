/* Powers. A small plain exponent becomes a few multiplications, which are many times cheaper than pow. */
#include "base/error.h"
#include "ops/function.h"

#include <math.h>

/* Each multiplication rounds, and up to here a real result stays within the error bound of pow itself. */
static const double most_real_exponent = 4;

/* A complex power through the logarithm is far less exact, and one of integers takes a step for each bit of
 * the type, so for those multiplying pays for longer. */
static const double most_other_exponent = 100;

static kiln_node *integer_power(kiln_formula *f, kiln_node *const *in)
{
    return binary(f, KILN_OP_INTEGER_POWER, in[0], in[1]);
}

static const kiln_function pow_function = {.name = "pow",
                                           .arity = 2,
                                           .typing = KILN_TYPING_NUMERIC,
                                           .op = KILN_OP_POW,
                                           .integers = integer_power,
                                           .complex_binary = kiln_complex_pow};

static kiln_pair product(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return a.im ? kiln_complex_multiply(f, a, b) : real_only(times(f, a.re, b.re));
}

/* By squaring; `exponent` is at least 1. */
static kiln_pair whole_power(kiln_formula *f, kiln_pair base, unsigned exponent)
{
    kiln_pair power = base;
    for (int bit = 30 - __builtin_clz(exponent); bit >= 0; bit--) {
        power = product(f, power, power);
        if (exponent >> bit & 1)
            power = product(f, power, base);
    }
    return power;
}

/* base^(whole_part + 1/2). Unlike a square root, a power of -0 or of minus infinity is positive. */
static kiln_node *half_power(kiln_formula *f, kiln_node *base, unsigned whole_part)
{
    base = pick(f, equal(f, base, number(f, -INFINITY)), number(f, INFINITY), plus(f, base, number(f, 0)));
    kiln_node *root = unary(f, KILN_OP_SQRT, base);
    return whole_part ? times(f, whole_power(f, real_only(base), whole_part).re, root) : root;
}

static kiln_pair literal_power(kiln_formula *f, kiln_pair base, double exponent)
{
    if (exponent == 0.5)
        return base.im ? kiln_complex_sqrt(f, base) : real_only(unary(f, KILN_OP_SQRT, base.re));
    unsigned whole_part = (unsigned)fabs(exponent);
    kiln_pair power = whole_part == fabs(exponent) ? whole_power(f, base, whole_part)
                                                   : real_only(half_power(f, base.re, whole_part));
    if (exponent > 0)
        return power;
    return base.im ? kiln_complex_reciprocal(f, power) : real_only(over(f, number(f, 1), power.re));
}

static bool has_literal_power(kiln_dtype dtype, double exponent)
{
    if (exponent == 0)
        return false;
    if (kiln_dtype_is(dtype, KILN_CLASS_COMPLEX))
        return exponent == 0.5 || (exponent == rint(exponent) && fabs(exponent) <= most_other_exponent);
    if (kiln_dtype_is(dtype, KILN_CLASS_INTEGER))
        return exponent <= most_other_exponent;
    return 2 * exponent == rint(2 * exponent) && fabs(exponent) <= most_real_exponent;
}

kiln_array *(kiln_pow)(kiln_operand a, kiln_operand b)
{
    kiln_node *in[2];
    if (kiln_function_operands(&pow_function, (const kiln_operand[]){a, b}, in) != KILN_OK)
        return NULL;
    kiln_dtype dtype = in[0]->dtype;
    double exponent = b.kind == KILN_OPERAND_ARRAY ? NAN : kiln_operand_value(b);
    bool fraction = exponent < 0 && kiln_dtype_is(dtype, KILN_CLASS_INTEGER);
    if (!fraction && !has_literal_power(dtype, exponent))
        return kiln_result(kiln_function_apply(&pow_function, "pow", in));
    kiln_node_release(in[1]);
    if (fraction) {
        kiln_node_release(in[0]);
        kiln_fail(KILN_ERROR_ARGUMENT, "pow: %s cannot hold a negative power; cast the base to a float",
                  kiln_dtype_name(dtype));
        return NULL;
    }
    kiln_formula f;
    kiln_formula_open(&f, "pow", in[0]->device, dtype);
    kiln_pair base =
        kiln_pair_split(&f, kiln_formula_hold(&f, kiln_convert(in[0], kiln_dtype_working(dtype))));
    kiln_node *power = kiln_pair_join(&f, literal_power(&f, base, exponent));
    return kiln_result(kiln_convert(kiln_formula_close(&f, power), dtype));
}
