/* Arithmetic and order on complex numbers, built on their parts. */
#include "ops/complex.h"

kiln_pair kiln_pair_split(kiln_formula *f, kiln_node *node)
{
    if (!node || !kiln_dtype_is(node->dtype, KILN_CLASS_COMPLEX))
        return real_only(node);
    return (kiln_pair){kiln_formula_hold(f, kiln_node_part(kiln_node_retain(node), 0)),
                       kiln_formula_hold(f, kiln_node_part(kiln_node_retain(node), 1))};
}

kiln_node *kiln_pair_join(kiln_formula *f, kiln_pair z)
{
    if (!z.im)
        return z.re;
    return kiln_formula_hold(f,
                             kiln_node_complex(f->operation, kiln_node_retain(z.re), kiln_node_retain(z.im)));
}

kiln_node *kiln_safe_scale(kiln_formula *f, kiln_node *size)
{
    kiln_node *huge = less(f, number_for(f, 0x1p125, 0x1p1021), size);
    kiln_node *tiny = less(f, size, number_for(f, 0x1p-100, 0x1p-968));
    return pick(f, huge, number(f, 0.25), pick(f, tiny, number_for(f, 0x1p50, 0x1p108), number(f, 1)));
}

kiln_pair kiln_complex_add(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return (kiln_pair){plus(f, a.re, b.re), plus(f, a.im, b.im)};
}

kiln_pair kiln_complex_subtract(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return (kiln_pair){minus(f, a.re, b.re), minus(f, a.im, b.im)};
}

kiln_pair kiln_complex_multiply(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return (kiln_pair){minus(f, times(f, a.re, b.re), times(f, a.im, b.im)),
                       plus(f, times(f, a.re, b.im), times(f, a.im, b.re))};
}

/* Smith's method: dividing through by the divisor's larger part squares nothing. */
kiln_pair kiln_complex_divide(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    /* A subnormal operand loses digits in the products. Beside a large one, the quotient is out of range
     * anyway. */
    kiln_node *a_size = pair_size(f, a), *b_size = pair_size(f, b), *most = larger(f, a_size, b_size);
    kiln_node *least = smaller(f, a_size, b_size);
    kiln_node *scale = kiln_safe_scale(f, pick(f, less(f, most, number(f, 16)), least, most));
    a = pair_times(f, a, scale);
    b = pair_times(f, b, scale);
    /* Multiplying both by -i, where needed, makes the divisor's real part its larger one. */
    kiln_node *turn = less(f, magnitude(f, b.re), magnitude(f, b.im));
    a = pair_pick(f, turn, (kiln_pair){a.im, negated(f, a.re)}, a);
    b = pair_pick(f, turn, (kiln_pair){b.im, negated(f, b.re)}, b);
    kiln_node *by_zero = is_zero(f, b.re);
    kiln_node *ratio = pick(f, by_zero, b.im, over(f, b.im, b.re));
    kiln_node *divisor = pick(f, by_zero, number(f, 0), plus(f, b.re, times(f, b.im, ratio)));
    return (kiln_pair){over(f, plus(f, a.re, times(f, a.im, ratio)), divisor),
                       over(f, minus(f, a.im, times(f, a.re, ratio)), divisor)};
}

kiln_pair kiln_complex_negate(kiln_formula *f, kiln_pair z)
{
    return (kiln_pair){negated(f, z.re), negated(f, z.im)};
}

kiln_pair kiln_complex_square(kiln_formula *f, kiln_pair z)
{
    return kiln_complex_multiply(f, z, z);
}

kiln_pair kiln_complex_reciprocal(kiln_formula *f, kiln_pair z)
{
    return kiln_complex_divide(f, pair_of(f, 1), z);
}

kiln_pair kiln_complex_abs(kiln_formula *f, kiln_pair z)
{
    return real_only(binary(f, KILN_OP_HYPOT, z.re, z.im));
}

kiln_pair kiln_complex_angle(kiln_formula *f, kiln_pair z)
{
    return real_only(binary(f, KILN_OP_ATAN2, z.im, z.re));
}

kiln_pair kiln_complex_sign(kiln_formula *f, kiln_pair z)
{
    kiln_node *size = pair_size(f, z);
    z = pair_times(f, z, kiln_safe_scale(f, size));
    kiln_node *length = kiln_complex_abs(f, z).re;
    return pair_pick(f, is_zero(f, size), pair_of(f, 0),
                     (kiln_pair){over(f, z.re, length), over(f, z.im, length)});
}

kiln_pair kiln_complex_round(kiln_formula *f, kiln_pair z)
{
    return (kiln_pair){unary(f, KILN_OP_RINT, z.re), unary(f, KILN_OP_RINT, z.im)};
}

kiln_pair kiln_complex_equal(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return real_only(both(f, equal(f, a.re, b.re), equal(f, a.im, b.im)));
}

kiln_pair kiln_complex_not_equal(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return real_only(either(f, unequal(f, a.re, b.re), unequal(f, a.im, b.im)));
}

/* By the real parts, then by `op` on the imaginary ones; false if any part is NaN. */
static kiln_node *ordered(kiln_formula *f, kiln_op op, kiln_pair a, kiln_pair b)
{
    kiln_node *numbers = both(f, equal(f, a.im, a.im), equal(f, b.im, b.im));
    return pick(f, equal(f, a.re, b.re), binary(f, op, a.im, b.im), both(f, less(f, a.re, b.re), numbers));
}

kiln_pair kiln_complex_less(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return real_only(ordered(f, KILN_OP_LESS, a, b));
}

kiln_pair kiln_complex_less_equal(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return real_only(ordered(f, KILN_OP_LESS_EQUAL, a, b));
}

kiln_pair kiln_complex_maximum(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return pair_pick(f, either(f, pair_is_nan(f, a), ordered(f, KILN_OP_LESS_EQUAL, b, a)), a, b);
}

kiln_pair kiln_complex_minimum(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return pair_pick(f, either(f, pair_is_nan(f, a), ordered(f, KILN_OP_LESS_EQUAL, a, b)), a, b);
}

kiln_pair kiln_complex_fmax(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return pair_pick(f, either(f, pair_is_nan(f, b), ordered(f, KILN_OP_LESS_EQUAL, b, a)), a, b);
}

kiln_pair kiln_complex_fmin(kiln_formula *f, kiln_pair a, kiln_pair b)
{
    return pair_pick(f, either(f, pair_is_nan(f, b), ordered(f, KILN_OP_LESS_EQUAL, a, b)), a, b);
}
