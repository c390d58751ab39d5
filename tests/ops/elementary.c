/* Kiln's own elementary functions, where a range reduction or a choice of polynomial could go wrong: on every
 * scale, at the ends of their range, and where the answer is a whole number. */
#include "../harness/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 6007 };

static const kiln_shape line = {1, {COUNT}};

typedef struct routine {
    const char *name;
    kiln_array *(*lazy)(kiln_operand);
    long double (*plain)(long double);
    double ulps, low, high; /* its documented bound, and the f32 operands that it does most for */
} routine;

#define ROUTINE(name, ...)                                                                                   \
    {                                                                                                        \
#name, kiln_##name, name##l, __VA_ARGS__                                                             \
    }
static const routine routines[] = {
    ROUTINE(exp, 4, -106, 90),   ROUTINE(exp2, 4, -153, 130), ROUTINE(expm1, 4, -25, 90),
    ROUTINE(tanh, 5, -11, 11),   ROUTINE(sinh, 4, -91, 91),   ROUTINE(cosh, 4, -91, 91),
    ROUTINE(log, 4, 0, 3),       ROUTINE(log2, 4, 0, 3),      ROUTINE(log10, 4, 0, 3),
    ROUTINE(log1p, 4, -1, 2),    ROUTINE(asinh, 4, -3, 3),    ROUTINE(acosh, 4, 1, 3),
    ROUTINE(atanh, 5, -1, 1),    ROUTINE(sin, 4, -7e4, 7e4),  ROUTINE(cos, 4, -7e4, 7e4),
    ROUTINE(erf, 16, -4.5, 4.5), ROUTINE(lgamma, 16, 0, 12),  ROUTINE(tgamma, 16, 0, 36)};

/* By turns: across the interval, near 1, at a multiple of pi / 2, and of any size. The interval of an f64 is
 * eight times as wide half of the time, as its exponents are. */
static long double operand_at(const routine *f, kiln_dtype dtype, size_t i)
{
    long double unit = ldexpl(harness_random(), -64), across = f->low + unit * (f->high - f->low);
    int least = ilogbl(number_ulp(0, dtype)), digits = -ilogbl(number_ulp(1, dtype));
    switch (i % 6) {
    case 0:
        return 1 + ldexpl(unit - 0.5, -(int)(harness_random() % digits));
    case 1:
        return rintl(across) * acosl(0);
    case 2:
        return ldexpl(unit, least + (int)(harness_random() % (-2 * least - digits)));
    default:
        return dtype == KILN_F64 && i / 6 % 2 ? 8 * across : across;
    }
}

static void functions_hold_their_bounds(void)
{
    for (kiln_dtype dtype = KILN_F32; dtype <= KILN_F64; dtype++)
        for (const routine *f = routines; f < routines + COUNT_OF(routines); f++) {
            test_number *x = harness_allocate(COUNT, sizeof *x),
                        *values = harness_allocate(COUNT, sizeof *values);
            for (size_t i = 0; i < COUNT; i++) {
                x[i] = number_cast(operand_at(f, dtype, i), dtype);
                values[i] = f->plain((long double)x[i]);
            }
            WANT(harness_format("%s of %s", f->name, kiln_dtype_name(dtype)),
                 f->lazy(KILN_OPERAND(array_of(dtype, line, x))), dtype, line, values, .ulps = f->ulps,
                 .error = f->plain == lgammal ? 16 * (double)number_ulp(1, dtype) : 0, .operands = {x});
        }
}

/* An error in the logarithm grows with the exponent, so these results reach from 0 to infinity. */
static void powers_hold_their_bound_to_the_ends_of_the_range(void)
{
    for (kiln_dtype dtype = KILN_F32; dtype <= KILN_F64; dtype++) {
        double reach = -(double)logl(number_ulp(0, dtype)) + 3;
        test_number *x = numbers_between(dtype, COUNT, 0.6, 1.7),
                    *y = numbers_between(dtype, COUNT, -reach, reach);
        test_number *values = harness_allocate(COUNT, sizeof *values);
        for (size_t i = 0; i < COUNT; i++) {
            y[i] = number_cast(rintl((long double)y[i] / logl((long double)x[i])), dtype);
            x[i] = i % 40 ? x[i] : -(long double)x[i];
            values[i] = powl((long double)x[i], (long double)y[i]);
        }
        WANT(kiln_dtype_name(dtype), kiln_pow(array_of(dtype, line, x), array_of(dtype, line, y)), dtype,
             line, values, .ulps = 16, .operands = {x, y});
    }
}

static void whole_answers_are_exact(void)
{
    kiln_shape six = KILN_SHAPE(6);
    for (kiln_dtype dtype = KILN_F32; dtype <= KILN_F64; dtype++) {
        WANT_VALUES(
            kiln_pow(ARRAY(dtype, six, 10, 3, -7, 2, 49, 4095), ARRAY(dtype, six, 7, 15, 5, -20, 0.5, 2)),
            dtype, six, 1e7, 14348907, -16807, 0x1p-20, 7, 16769025);
        WANT_VALUES(kiln_tgamma(ARRAY(dtype, six, 1, 2, 4, 5, 8, 11)), dtype, six, 1, 1, 6, 24, 5040,
                    3628800);
        WANT_VALUES(kiln_log2(ARRAY(dtype, six, 1, 2, 8, 0.5, 0x1p100, 0x1p-140)), dtype, six, 0, 1, 3, -1,
                    100, -140);
    }
}

/* A vector with one awkward lane takes another path, which must leave the other lanes as they were. */
static void neighbours_change_nothing(void)
{
    for (kiln_dtype dtype = KILN_F32; dtype <= KILN_F64; dtype++)
        for (const routine *f = routines; f < routines + COUNT_OF(routines); f++) {
            if (!harness_sampled((size_t)(f - routines) + dtype, 2))
                continue;
            static const double awkward[] = {NAN, 0, -1e30, 1e30, 1e-40, 30};
            test_number *x = numbers_between(dtype, COUNT, 0.1, 5),
                        *same = harness_allocate(COUNT, sizeof *same);
            kiln_array *calm = f->lazy(KILN_OPERAND(array_of(dtype, line, x)));
            bool *ignored = harness_allocate(COUNT, sizeof *ignored);
            for (size_t i = 0; i < COUNT; i += 7) {
                x[i] = awkward[i / 49 % COUNT_OF(awkward)];
                ignored[i] = true;
            }
            kiln_array *mixed = f->lazy(KILN_OPERAND(array_of(dtype, line, x)));
            WANT(f->name,
                 kiln_where(kiln_logical_and(kiln_isnan(calm), kiln_isnan(mixed)), (bool)0,
                            kiln_not_equal(calm, mixed)),
                 KILN_BOOL, line, same, .ignored = ignored);
        }
}

static bool is_set(const char *variable, const char *value)
{
    const char *found = getenv(variable);
    return found && strcmp(found, value) == 0;
}

/* GPUs, and processors without fma, call a library, which tests/elementwise holds to the bounds. */
static bool has_own_routines(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("fma") || is_set("KILN_CPU_VECTOR_BYTES", "16"))
        return false;
#endif
    return !is_set("KILN_OPENCL_SCHEDULE", "gpu") && !is_set("KILN_BACKENDS", "cuda");
}

int main(int argc, char **argv)
{
    enum { SKIPPED = 77 };
    static const test_case cases[] = {TEST(functions_hold_their_bounds),
                                      TEST(powers_hold_their_bound_to_the_ends_of_the_range),
                                      TEST(whole_answers_are_exact), TEST(neighbours_change_nothing)};
    return has_own_routines() ? harness_main(argc, argv, cases, COUNT_OF(cases)) : SKIPPED;
}
