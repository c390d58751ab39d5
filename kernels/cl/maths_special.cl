/* The error function and the gamma functions. */

INLINE V FN(own_erf)(V x)
{
    /* erf(x) / x - 1 in x^2 up to 1, and the eighth root of erfc(x) in x - 1 from there to where erf is 1: each to
     * 2^-24 and 2^-55 of erf. */
#if WIDTH == 32
    const T middle[] = {0.12837912f, -0.3761232f, 0.112801135f, -0.026709214f, 0.004914906f, -0.00056198915f};
    const T tail[] = {0.7935802f, -0.26177913f, -0.040449485f, 0.01865537f, 0.0027885258f, -0.0015477872f, 0.00014468638f};
#else
    const T middle[] = {0.12837916709551256, -0.37612638903183343, 0.11283791670936952, -0.02686617064195967,
        0.005223977596743187, -0.0008548325485498308, 0.00012055280516084284, -1.4924466102470132e-05,
        1.6444157348331543e-06, -1.618405103766448e-07, 1.3616991368648996e-08, -7.608416696534741e-10};
    const T tail[] = {0.7935801874438461, -0.26177904182558287, -0.04045750261182087, 0.01871814427922725,
        0.0026035470459111944, -0.0012935949759924016, -2.5316300283775933e-05, 5.086161786802374e-05,
        -4.5236297286790685e-06, -3.9746447129869054e-08, -1.344124310385964e-07, 1.943931238242956e-08,
        1.2629876031011924e-08, -5.501089935475512e-09, 1.1168995451753032e-09, -1.4096568266302546e-10,
        1.0858593868784261e-11, -3.9294549314001794e-13};
#endif
    const V size = SIZE_OF(x), root = POLYNOMIAL(LESSER(K(EITHER(3.0, 5.0)), size - K(1)), tail);
    const V fourth = root * root * (root * root), far = FLIPPED(FMA(-fourth, fourth, K(1)), SIGN_OF(x));
    return WHEN(size < K(1), FMA(x, POLYNOMIAL(x * x, middle), x), far);
}

/* For a positive x below `reach`: gives log gamma(2 + t), with t up to 1/2 in size, and the product that takes
 * gamma(2 + t) to gamma(x). It multiplies if x is 3/2 or more, and otherwise divides. */
INLINE V FN(gamma_near_2)(V x, V reach, V *product)
{
    /* log gamma(2 + t) / t, to 2^-25 and 2^-56 of itself. */
#if WIDTH == 32
    const T terms[] = {0.42278433f, 0.32246703f, -0.06735148f, 0.02058136f, -0.0074016103f, 0.0028803034f,
        -0.0010901652f, 0.00056845875f, -0.00043942084f};
#else
    const T terms[] = {0.42278433509846713, 0.3224670334241132, -0.06735230105319619, 0.020580808427776934,
        -0.0073855510288845065, 0.002890510331443861, -0.001192753902592767, 0.0005096695022381545,
        -0.00022315495333859149, 9.945787266884106e-05, -4.492392613930031e-05, 2.0503965609060626e-05,
        -9.455378997015207e-06, 4.392072063378997e-06, -1.9764893843024412e-06, 9.025842017981159e-07,
        -5.78999532452606e-07, 2.9564044417227537e-07};
#endif
    x = WHEN(x < reach, x, K(2));
    const V whole = x + ROUNDER - ROUNDER, t = x - whole;
    V high = WHEN(whole == K(0), FMA(x, x, x), WHEN(whole == K(1), x, K(1))), lost = K(0);
    for (V step = K(2); !FN(all_less)(whole, step + K(1)); step += K(1)) {
        const V factor = WHEN(step < whole, step + t, K(1)), next = high * factor;
        lost = FMA(lost, factor, FMA(high, factor, -next));
        high = next;
    }
    *product = high + lost;
    return t * POLYNOMIAL(t, terms);
}

/* These ask the library for the lanes that are not between 0 and `reach`, and give `known` in the others. */
#define MEND_GAMMA(name) SELDOM V FN(mend_##name)(V x, V reach, V known) { \
    union { V all; T at[LANES]; } each = {known}; \
    for (i32 i = 0; i < LANES; i++) \
        if (!(LANE(T, x, i) > 0 && LANE(T, x, i) < LANE(T, reach, 0))) each.at[i] = ONE_LANE(name, LANE(T, x, i)); \
    return each.all; }
MEND_GAMMA(lgamma)
MEND_GAMMA(tgamma)

INLINE V FN(own_lgamma)(V x)
{
    /* What log gamma(x) exceeds Stirling's formula by, times x, in 1 / x^2, from 6.5 on: to 2^-30 and 2^-57 of it. */
#if WIDTH == 32
    const T terms[] = {0.0833332f, -0.002754922f};
#else
    const T terms[] = {0.08333333333333084, -0.0027777777747860096, 0.0007936497643206536, -0.0005950854670403927,
        0.0008306062793899614, -0.0015135215598716665};
#endif
    const V stirling_from = K(6.5f), inverse = K(1) / x;
    V product;
    const V near_2 = FN(gamma_near_2)(x, stirling_from, &product);
    const V logarithm = FN(own_log)(WHEN(x < stirling_from, product, x));
    const V excess = FMA(inverse, POLYNOMIAL(inverse * inverse, terms), K(EITHER(0.41893853, 0.41893853320467274)));
    const V result = WHEN(x < stirling_from, near_2 + WHEN(x < K(1.5f), -logarithm, logarithm),
                          FMA(x - K(0.5f), logarithm - K(1), excess));
    return __builtin_expect(FN(all_less)(-x, K(0)) && FN(all_less)(x, INFINITE), 1) ? result : FN(mend_lgamma)(x, INFINITE, result);
}

/* The product takes a step for each unit of x, and an f32 overflows just beyond this reach. */
INLINE V FN(own_tgamma)(V x)
{
    const V reach = K(35);
    V product;
    const V near_2 = FN(small_exp)(FN(gamma_near_2)(x, reach, &product));
    const V result = WHEN(x < K(1.5f), near_2 / product, near_2 * product);
    return __builtin_expect(FN(all_less)(-x, K(0)) && FN(all_less)(x, reach), 1) ? result : FN(mend_tgamma)(x, reach, result);
}
