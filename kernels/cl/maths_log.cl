/* Logarithms, inverse hyperbolic functions and powers, from x = m 2^e. */

/* log(1 + f) - f, for f in [-1/4, 1/2], as the product of the result and `factor`. */
INLINE V FN(log_curve)(V f, V *factor)
{
#if WIDTH == 32
    /* That over f^2, to 2^-25 of the logarithm. */
    const T terms[] = {-0.5000006f, 0.3333355f, -0.24993493f, 0.19977102f, -0.16822115f, 0.14983119f, -0.12069999f,
        0.054171912f};
    *factor = f * f;
    return POLYNOMIAL(f, terms);
#else
    /* With s = f / (2 + f), the logarithm is 2 atanh(s). This is (2 atanh(s) - 2 s) / s^3 in s^2, to 2^-55 of it. */
    const T terms[] = {0.6666666666667271, 0.3999999999615986, 0.2857142939563483, 0.22222138472338027,
        0.18186357305018053, 0.1525016310329933, 0.15368394886292103};
    const V s = f / (f + K(2)), square = s * s;
    *factor = s;
    return FMA(square, POLYNOMIAL(square, terms), -f);
#endif
}

INLINE V FN(small_log1p)(V f)
{
    V factor;
    const V curve = FN(log_curve)(f, &factor);
    return FMA(curve, factor, f);
}

INLINE V FN(own_log)(V x)
{
    V e;
    const V f = FN(split)(x, &e) - K(1);
    return FMA(e, LN_2, FN(small_log1p)(f));
}

INLINE V FN(own_log2)(V x)
{
    V e, factor;
    const V f = FN(split)(x, &e) - K(1), curve = FN(log_curve)(f, &factor);
    return FMA(f, LOG2_E, curve * (factor * LOG2_E)) + e;
}

/* Small parts are added first, so that a power of ten gives a whole number. */
INLINE V FN(own_log10)(V x)
{
    const V log10_e = K(EITHER(0x1.bcb7b2p-2, 0x1.bcb7b1526e50ep-2)), log10_2 = K(EITHER(0x1.344134p-2, 0x1.34413509f79fep-2));
    V e, factor;
    const V f = FN(split)(x, &e) - K(1), curve = FN(log_curve)(f, &factor);
    const V rest = FMA(curve, factor * log10_e, e * K(EITHER(0x1.09f7ap-26, 0x1.e623e2566b02ep-55)));
    return FMA(e, log10_2, FMA(f, log10_e, rest));
}

/* log(1 + x) + doublings ln 2. What 1 + x rounds off is added to f. */
INLINE V FN(log1p_doubled)(V x, V doublings)
{
    V e;
    const V sum = x + K(1), m = FN(split)(sum, &e);
    const V lost = LESSER(x - (sum - K(1)), K(1));
    return FMA(e + doublings, LN_2, FN(small_log1p)(FMA(lost, FN(two_to_minus)(GREATER(e, K(-64))), m - K(1))));
}

INLINE V FN(own_log1p)(V x) { return FROM_BITS(BITS(FN(log1p_doubled)(x, K(-0.0f))) | SIGN_OF(x)); }

/* From here on asinh(x) and acosh(x) are log(x) + ln 2, and so is log(1 + x) + ln 2. */
#define FAR_OUT K(EITHER(0x1p26, 0x1p55))

INLINE V FN(own_asinh)(V x)
{
    const V size = SIZE_OF(x), near = size + size * size / (FN(root)(FMA(size, size, K(1))) + K(1));
    return FLIPPED(FN(log1p_doubled)(WHEN(size < FAR_OUT, near, size), WHEN(size < FAR_OUT, K(0), K(1))), SIGN_OF(x));
}

INLINE V FN(own_acosh)(V x)
{
    const V over = GREATER(K(-1), x - K(1)), near = over + FN(root)(FMA(over, over, over + over));
    return FN(log1p_doubled)(WHEN(x < FAR_OUT, near, x), WHEN(x < FAR_OUT, K(0), K(1)));
}

INLINE V FN(own_atanh)(V x)
{
    const V size = LESSER(K(2), SIZE_OF(x));
    return FLIPPED(K(0.5f) * FN(log1p_doubled)((size + size) / (K(1) - size), K(-0.0f)), SIGN_OF(x));
}

/* log(x) as the result plus `rest`, to about 2^-29 and 2^-63 of it. It is e ln 2 + s (2 + 2/3 s^2 + ...), with s as
 * in log_curve, and fma recovers what each large product rounds off. */
INLINE V FN(long_log)(V x, V *rest)
{
    /* (2 atanh(s) / s - 2 - 2/3 s^2) / s^4 in s^2, to 2^-34 and 2^-69 of the logarithm. */
#if WIDTH == 32
    const T terms[] = {0.4000039f, 0.2852566f, 0.23871723f};
#else
    const T terms[] = {0.39999999999999725, 0.2857142857157728, 0.22222222191259625, 0.18181821524722527,
        0.1538440672018629, 0.13341142491531527, 0.11592386775612566, 0.12571269306269253};
#endif
    const V two_thirds = K(EITHER(0x1.555556p-1, 0x1.5555555555555p-1));
    V e;
    const V m = FN(split)(x, &e), f = m - K(1), inverse = K(1) / (m + K(1)), s = f * inverse, square = s * s;
    const V s_rest = FMA(-s, f, FMA(s, K(-2), f)) * inverse, series = FMA(square, two_thirds, K(2));
    V series_rest = FMA(square, two_thirds, K(2) - series);
#if WIDTH == 64
    series_rest = FMA(FMA(s, s, -square), two_thirds, series_rest);
#endif
    series_rest = FMA(square, FMA(square, POLYNOMIAL(square, terms), K(EITHER(-0x1.555556p-26, 0x1.5555555555555p-55))), series_rest);
    /* This part of ln 2 is so short that the product is exact. */
    const V octaves = e * K(EITHER(0x1.62e4p-1, 0x1.62e42fefa38p-1)), sum = FMA(s, series, octaves);
    const V slope = FMA(square, FMA(square, K(2), K(2)), K(2));
    const V small = FMA(s_rest, slope, e * K(EITHER(0x1.7f7d1cp-20, 0x1.ef35793c7673p-45)));
    *rest = FMA(s, series_rest, FMA(s, series, octaves - sum) + small);
    return sum;
}

/* exp(x + rest) for a rest of up to 1/4, so nearly rounded once that a power which the type can hold is exact. */
INLINE V FN(long_exp)(V x, V rest)
{
    const V n = FMA(x + rest, LOG2_E, ROUNDER) - ROUNDER, high = FMA(n, -LN_2, x), low = FMA(n, -LN_2_REST, rest);
    const V r = high + low, line = r + K(1), lost = high - (line - K(1)) + low;
    return FN(scale)(line + FMA(r * r, FN(exp_curve)(r), lost), n);
}

INLINE VEC(ST) FN(is_whole)(V size)
{
    const V unit = K(EITHER(0x1p23, 0x1p52));
    return BITCAST(ST, size >= unit) | BITCAST(ST, size + unit - unit == size);
}

INLINE V FN(own_pow)(V x, V y)
{
    V rest;
    const V size = SIZE_OF(x), logarithm = FN(long_log)(size, &rest), exponent = y * logarithm;
    V power = FN(long_exp)(exponent, FMA(y, rest, FMA(y, logarithm, -exponent)));
    if (__builtin_expect(FN(all_less)(SIZE_OF(exponent), EXP_REACH) && FN(all_less)(K(0), x), 1)) return power;
    power = WHEN(SIZE_OF(exponent) < EXP_REACH, power, GREATER(K(0), exponent * INFINITE));
    power = WHEN((y == K(0)) | (x == K(1)) | ((size == K(1)) & (y == y)), K(1), power);
    const VEC(ST) whole = FN(is_whole)(SIZE_OF(y)), odd = whole & ~FN(is_whole)(SIZE_OF(y) * K(0.5f));
    return WHEN((x < K(0)) & (size < INFINITE) & ~whole, UNDEFINED, FLIPPED(power, SIGN_OF(x) & BITCAST(UT, odd)));
}
