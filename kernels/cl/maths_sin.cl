/* Sines and cosines, from x = n pi / 2 + r. */

/* sin(x + quarters pi / 2), for an x below TURNS_REACH in size. */
INLINE V FN(turned_sin)(V x, UT quarters)
{
    /* (sin(r) - r) / r^3 and (cos(r) - 1) / r^2 in r^2, for r up to pi / 4, to 2^-27 and 2^-57 of the function. */
#if WIDTH == 32
    const T odd[] = {-0.16666654f, 0.008332106f, -0.00019507889f};
    const T even[] = {-0.5f, 0.041666646f, -0.0013887305f, 2.4431425e-05f};
#else
    const T odd[] = {-0.1666666666666663, 0.00833333333332184, -0.00019841269829358596, 2.7557313538555993e-06,
        -2.5050734397225972e-08, 1.589543377273099e-10};
    const T even[] = {-0.5, 0.041666666666666595, -0.0013888888888873344, 2.480158728900432e-05,
        -2.7557314217862425e-07, 2.0875705524907924e-09, -1.1358756536358428e-11};
#endif
    const V rounded = FMA(x, K(EITHER(0x1.45f306p-1, 0x1.45f306dc9c883p-1)), ROUNDER), n = rounded - ROUNDER;
    V r = FMA(n, K(EITHER(-0x1.921fb6p0, -0x1.921fb54442d18p0)), x);
    r = FMA(n, K(EITHER(0x1.777a5cp-25, -0x1.1a62633145c07p-54)), r);
    r = FMA(n, K(EITHER(0x1.ee59dap-50, 0x1.f1976b7ed8fbcp-110)), r);
    const V square = r * r;
    const V sine = FMA(r * square, POLYNOMIAL(square, odd), r), cosine = FMA(square, POLYNOMIAL(square, even), K(1));
    const U turns = BITS(rounded) + UK(quarters);
    return FLIPPED(WHEN((turns & UK(1)) == UK(0), sine, cosine), turns << (WIDTH - 2) & BITS(K(-0.0f)));
}

/* Up to here, three parts of pi leave r all its digits. Lanes beyond go to the library. */
#define TURNS_REACH K(EITHER(0x1p16, 0x1p30))

SELDOM V FN(library_sin)(V a) { VECTOR_1(sin) }
SELDOM V FN(library_cos)(V a) { VECTOR_1(cos) }

INLINE V FN(own_sin)(V x)
{
    const V size = SIZE_OF(x), near = FLIPPED(FN(turned_sin)(size, 0), SIGN_OF(x));
    if (__builtin_expect(FN(all_less)(size, TURNS_REACH), 1)) return near;
    return WHEN(size < TURNS_REACH, near, FN(library_sin)(x));
}

INLINE V FN(own_cos)(V x)
{
    const V size = SIZE_OF(x), near = FN(turned_sin)(size, 1);
    if (__builtin_expect(FN(all_less)(size, TURNS_REACH), 1)) return near;
    return WHEN(size < TURNS_REACH, near, FN(library_cos)(x));
}
