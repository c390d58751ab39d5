/* What Kiln's own elementary functions are made of. The files maths*.cl are included once for each float type, in
 * generated kernels and in the interpreter. Every step is exact or rounded once, so all give the same bits, at any
 * number of lanes; and a branch only skips work whose result no lane needs.
 *
 * Each polynomial is a minimax fit, whose coefficients were rounded one by one, lowest first, with a new fit of the
 * rest each time. Its comment gives the error that it leaves in the result, for f32 and for f64. */
#undef EITHER
#if WIDTH == 32
#define EITHER(for_f32, for_f64) for_f32##f
#else
#define EITHER(for_f32, for_f64) for_f64
#endif

#ifndef DIGITS
#define DIGITS (WIDTH == 32 ? 23 : 52) /* after the point */
#define INFINITE K(__builtin_inff())
#define UNDEFINED K(__builtin_nanf(""))
#define SIGN_OF(v) (BITS(v) & BITS(K(-0.0f)))
#define SIZE_OF(v) FROM_BITS(BITS(v) & ~BITS(K(-0.0f)))
#define FLIPPED(v, sign) FROM_BITS(BITS(v) ^ (sign))
/* Adding this to a much smaller number rounds it to a whole one, which is then in the sum's low bits. */
#define ROUNDER K(EITHER(0x1.8p23, 0x1.8p52))
/* Comparisons here are as wide as the floats, whatever the kernel's truths are. */
#define WHEN(test, a, b) FN(when)(BITCAST(ST, test), a, b)
#define FMA(a, b, c) FN(fused)(a, b, c)
#define POLYNOMIAL(x, terms) FN(polynomial)(x, terms, (i32)(sizeof terms / sizeof *terms))
#endif

INLINE V FN(when)(VEC(ST) t, V a, V b) { CHOOSE(t, a, b) }

INLINE V FN(fused)(V a, V b, V c)
{
#if defined(HAS_BUILTINS) && WIDTH * LANES == 512
    return CAT(CAT(__builtin_ia32_vfmadd, PACKED), 512_mask)(a, b, c, -1, USUAL_ROUNDING);
#elif defined(HAS_BUILTINS) && WIDTH * LANES == 256
    return CAT(CAT(__builtin_ia32_vfmadd, PACKED), 256)(a, b, c);
#elif defined(HAS_BUILTINS)
    return CAT(__builtin_ia32_vfmadd, PACKED)(a, b, c);
#else
    EXACT_3(fma)
#endif
}

INLINE V FN(root)(V a) { EXACT_1(sqrt) }

/* Keeps a NaN. */
INLINE V FN(within)(V x, V low, V high) { x = GREATER(low, x); return LESSER(high, x); }

/* Whether every lane of `a` is less than that of `b`, and so none is NaN. */
INLINE i32 FN(all_less)(V a, V b)
{
#if defined(HAS_BUILTINS) && WIDTH * LANES == 512
    enum { NOT_LESS = 5 };
    return !CAT(CAT(__builtin_ia32_cmp, PACKED), 512_mask)(a, b, NOT_LESS, -1, USUAL_ROUNDING);
#elif defined(HAS_BUILTINS) && WIDTH * LANES == 256
    return CAT(CAT(__builtin_ia32_movmsk, PACKED), 256)((V)(a < b)) == (1 << LANES) - 1;
#else
    return !ANY(NOT(LT(a, b)));
#endif
}

/* 2^n, where it is normal, from the bits of n + ROUNDER. */
INLINE V FN(two_to)(U rounded) { return FROM_BITS((rounded << DIGITS) + BITS(K(1))); }

/* x 2^n, rounded once, for a whole n of up to twice the range of exponents, and an x near 1 if n is beyond that range. */
INLINE V FN(scale)(V x, V n)
{
#ifdef HAS_EXPONENTS
    return INSTRUCTION("vscalef", "%2, %1, %0", x, n);
#else
    const U whole = BITS(n + ROUNDER), half_of_it = whole >> 1;
    if (__builtin_expect(FN(all_less)(SIZE_OF(n), K(EITHER(127.0, 1023.0))), 1)) return x * FN(two_to)(whole);
    return x * FN(two_to)(half_of_it) * FN(two_to)(whole - half_of_it);
#endif
}

/* The m in [3/4, 3/2) and the exponent e for which x is m 2^e. For 0, infinity, and an x that has no logarithm,
 * e is what the logarithm gives, and m does not spoil that. */
INLINE V FN(split)(V x, V *e)
{
#ifdef HAS_EXPONENTS
    const V m = INSTRUCTION("vgetmant", "$15, %1, %0", x, x);
    *e = INSTRUCTION("vgetexp", "%1, %0", x, x) - INSTRUCTION("vgetexp", "%1, %0", m, m);
    return m;
#else
    const V least = K(EITHER(0x1p-126, 0x1p-1022)), bias = K(EITHER(127.0, 1023.0));
    V offset = ROUNDER + bias;
    if (__builtin_expect(!FN(all_less)(least, x) || !FN(all_less)(x, INFINITE), 0)) {
        offset = WHEN(x < least, offset + K(DIGITS), offset);
        offset = WHEN(x > K(0), WHEN(x < INFINITE, offset, -INFINITE), WHEN(x == K(0), INFINITE, UNDEFINED));
        x = WHEN(x < least, x * K(EITHER(0x1p23, 0x1p52)), x);
    }
    const U shifted = BITS(x) + (BITS(K(1)) - BITS(K(0.75f)));
    *e = FROM_BITS((shifted >> DIGITS) | BITS(ROUNDER)) - offset;
    return FROM_BITS((shifted & ~(~UK(0) << DIGITS)) + BITS(K(0.75f)));
#endif
}

/* The sum of terms[i] x^i. Taken in pairs, they wait for each other half as long as in Horner's rule. */
INLINE V FN(polynomial)(V x, const T *terms, i32 count)
{
    const V square = x * x;
    V sum = count % 2 ? K(terms[count - 1]) : FMA(K(terms[count - 1]), x, K(terms[count - 2]));
    UNROLLED for (i32 i = (count - 1) / 2 * 2 - 2; i >= 0; i -= 2) sum = FMA(sum, square, FMA(K(terms[i + 1]), x, K(terms[i])));
    return sum;
}
