/* Exponentials and hyperbolic functions, from x = n ln 2 + r. */
#ifndef LN_2
#define LN_2 K(EITHER(0x1.62e43p-1, 0x1.62e42fefa39efp-1))
#define LN_2_REST K(EITHER(-0x1.05c61p-29, 0x1.abc9e3b39803fp-56))
#define LOG2_E K(EITHER(0x1.715476p0, 0x1.71547652b82fep0))
/* Beyond this, exp is 0 or infinite; and beyond that, exp(-x) is lost beside 1. */
#define EXP_REACH K(EITHER(105.0, 750.0))
#define EXP_LOST K(EITHER(20.0, 40.0))
#endif

/* Gives r, which is at most (ln 2) / 2 in size, and n + ROUNDER. */
INLINE V FN(reduce_ln_2)(V x, V *rounded)
{
    *rounded = FMA(x, LOG2_E, ROUNDER);
    const V n = *rounded - ROUNDER;
    return FMA(n, -LN_2_REST, FMA(n, -LN_2, x));
}

/* (exp(r) - 1 - r) / r^2 for such an r, to 2^-26 and 2^-55 of exp(r) - 1. */
INLINE V FN(exp_curve)(V r)
{
#if WIDTH == 32
    const T terms[] = {0.49999997f, 0.16666546f, 0.041667435f, 0.008366273f, 0.0013870697f};
#else
    const T terms[] = {0.5000000000000006, 0.1666666666666664, 0.04166666666657571, 0.00833333333336467,
        0.001388888893163345, 0.00019841269761925265, 2.480150528349834e-05, 2.755737582673551e-06,
        2.762602670334812e-07, 2.506232439914363e-08};
#endif
    return POLYNOMIAL(r, terms);
}

INLINE V FN(small_expm1)(V r) { return FMA(r * r, FN(exp_curve)(r), r); }
INLINE V FN(small_exp)(V r) { return FMA(FMA(FN(exp_curve)(r), r, K(1)), r, K(1)); }

INLINE V FN(own_exp)(V x)
{
    V rounded;
#ifndef HAS_EXPONENTS
    if (__builtin_expect(FN(all_less)(SIZE_OF(x), K(EITHER(86.0, 707.0))), 1)) {
        const V normal = FN(small_exp)(FN(reduce_ln_2)(x, &rounded));
        return FROM_BITS(BITS(normal) + (BITS(rounded) << DIGITS));
    }
#endif
    const V r = FN(reduce_ln_2)(FN(within)(x, -EXP_REACH, EXP_REACH), &rounded);
    return FN(scale)(FN(small_exp)(r), rounded - ROUNDER);
}

INLINE V FN(own_exp2)(V x)
{
    x = FN(within)(x, K(EITHER(-152.0, -1080.0)), K(EITHER(152.0, 1080.0)));
    const V n = x + ROUNDER - ROUNDER;
    return FN(scale)(FN(small_exp)((x - n) * LN_2), n);
}

/* 2^-n for a whole n from -64, or once that is lost beside 1, some other such number. */
INLINE V FN(two_to_minus)(V n) { return FN(two_to)(BITS(ROUNDER - LESSER(n, K(64)))); }

INLINE V FN(own_expm1)(V x)
{
    V rounded;
    const V r = FN(reduce_ln_2)(FN(within)(x, -EXP_LOST, EXP_REACH), &rounded), n = rounded - ROUNDER;
    const V result = FN(scale)(FN(small_expm1)(r) + (K(1) - FN(two_to_minus)(n)), n);
    return FROM_BITS(BITS(result) | SIGN_OF(x));
}

/* With x = n (ln 2) / 2 + r and q = r coth(r), exp(2 x) is 2^n (q + r) / (q - r), and tanh(x) is that less 1 over
 * that plus 1. Where n is large enough for the rest of ln 2 to show in r, r no longer matters. */
INLINE V FN(own_tanh)(V x)
{
    /* (q - 1) / r^2 in r^2, to 2^-28 and 2^-60 of q. */
#if WIDTH == 32
    const T terms[] = {0.3333325f, -0.022133749f};
#else
    const T terms[] = {0.33333333333333204, -0.02222222222160996, 0.002116402022531539, -0.00021163393227623846,
        2.1187003317306545e-05};
#endif
    const V size = LESSER(EXP_LOST, SIZE_OF(x)), rounded = FMA(size, LOG2_E + LOG2_E, ROUNDER);
    const V r = FMA(rounded - ROUNDER, K(-0.5f) * LN_2, size), power = FN(two_to)(BITS(rounded));
    const V q = FMA(r * r, POLYNOMIAL(r * r, terms), K(1)), above = FMA(power - K(1), q, FMA(power, r, r));
    return FLIPPED(above / FMA(K(2), q - r, above), SIGN_OF(x));
}

/* (exp(size) + sign exp(-size)) / 2, as 2^(n - 1) (exp(r) + sign 4^-n exp(-r)), by the even and odd parts of exp(r). */
INLINE V FN(hyperbolic)(V size, V sign)
{
    /* (cosh(r) - 1) / r^2 and (sinh(r) - r) / r^3 in r^2, to 2^-26 and 2^-58 of cosh(r) and of sinh(r). */
#if WIDTH == 32
    const T even[] = {0.5f, 0.04166646f, 0.0013935438f}, odd[] = {0.16666542f, 0.0083666975f};
#else
    const T even[] = {0.5000000000000013, 0.04166666666651089, 0.0013888888948157332, 2.4801488786937362e-05,
        2.7631686925079317e-07};
    const T odd[] = {0.16666666666666677, 0.008333333333321416, 0.000198412698866783, 2.755724364571428e-06,
        2.5109236156345466e-08};
#endif
    V rounded;
    const V r = FN(reduce_ln_2)(LESSER(EXP_REACH, size), &rounded), n = rounded - ROUNDER, square = r * r;
    const V other = FN(two_to_minus)(n + n), of_even = FMA(sign, other, K(1)), of_odd = FMA(-sign, other, K(1));
    const V curves = FMA(of_odd * r, POLYNOMIAL(square, odd), of_even * POLYNOMIAL(square, even));
    return FN(scale)(FMA(curves, square, FMA(of_odd, r, of_even)), n - K(1));
}

INLINE V FN(own_sinh)(V x) { return FLIPPED(FN(hyperbolic)(SIZE_OF(x), K(-1)), SIGN_OF(x)); }
INLINE V FN(own_cosh)(V x) { return FN(hyperbolic)(SIZE_OF(x), K(1)); }
