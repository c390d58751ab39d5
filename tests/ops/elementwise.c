/* Every elementwise function at every type against its scalar reference; casts, promotion and weak numbers.
 */
#include "reference.h"

#include <complex.h>
#include <math.h>
#include <string.h>

/* Each operand holds every pair of special values, and then random ones. The total is prime, so no vector
 * divides it. */
enum { SPECIALS = 28, COUNT = 1201 };

static const kiln_shape line = {1, {COUNT}};

static long double float_special(kiln_dtype dtype, size_t index)
{
    long double tiny = number_ulp(0, dtype), epsilon = number_ulp(1, dtype);
    long double most = number_ulp(0x1p2000L, dtype) * (2 / epsilon - 1);
    const long double sizes[] = {
        0, 1, 2, 0.5, 2.5, 3, INFINITY, most, tiny, tiny / epsilon, 1 + epsilon, 1 - epsilon / 2, 88.5, NAN};
    return index % 2 && !isnan(sizes[index / 2]) ? -sizes[index / 2] : sizes[index / 2];
}

static test_number integer_special(kiln_dtype dtype, size_t index)
{
    int width = 8 * (int)kiln_dtype_size(dtype);
    __int128 top = (__int128)1 << (width - 1);
    const __int128 sizes[] = {0,         1,     2,         3,   7,       10,      100,
                              width - 1, width, width + 1, top, top - 1, top / 2, top / 3};
    return number_wrap((unsigned __int128)(index % 2 ? -sizes[index / 2] : sizes[index / 2]), dtype);
}

/* By turns: below 1, below 12, and of any size. */
static long double float_random(kiln_dtype dtype, size_t index)
{
    long double unit = ldexpl(harness_random(), -63) - 1;
    int range = -ilogbl(number_ulp(0, dtype));
    if (index % 3 == 2)
        return ldexpl(unit,
                      (int)(harness_random() % (unsigned)(2 * range + ilogbl(number_ulp(1, dtype)))) - range);
    return index % 3 ? 12 * unit : unit;
}

static test_number operand_element(kiln_dtype dtype, size_t i, int side)
{
    /* Both change from lane to lane: a vector routine may let one lane's special value spoil another's
     * result. */
    size_t first = (i / SPECIALS + i) % SPECIALS, second = i % SPECIALS;
    bool special = i / SPECIALS < SPECIALS;
    if (is_float_type(dtype))
        return special ? float_special(dtype, side ? second : first) : float_random(dtype, i);
    if (is_complex_type(dtype) && special)
        return __builtin_complex(float_special(dtype, (first + side * second) % SPECIALS),
                                 float_special(dtype, (second + side * first * 5) % SPECIALS));
    if (is_complex_type(dtype))
        return __builtin_complex(float_random(dtype, i), float_random(dtype, i + i / 3 % 2));
    if (dtype == KILN_BOOL)
        return harness_random() % 2;
    return special ? integer_special(dtype, side ? second : first)
                   : number_wrap(harness_random() >> harness_random() % 64, dtype);
}

typedef struct operand {
    test_number *values;
    kiln_array *array;
} operand;

static operand make_operand(kiln_dtype dtype, int side)
{
    test_number *values = harness_allocate(COUNT, sizeof *values);
    for (size_t i = 0; i < COUNT; i++)
        values[i] = number_cast(operand_element(dtype, i, side), dtype);
    return (operand){values, array_of(dtype, line, values)};
}

static kiln_dtype applied_type(const function *f, kiln_dtype dtype)
{
    static const kiln_dtype holding[] = {[1] = KILN_F16, [2] = KILN_F32, [4] = KILN_F64, [8] = KILN_F64};
    if (dtype >= KILN_F16)
        return dtype;
    if (f->traits & (INEXACT | QUOTIENT))
        return f->traits & INEXACT ? holding[kiln_dtype_size(dtype)] : KILN_F64;
    return dtype == KILN_BOOL && (f->traits & BOOL_AS_I8) ? KILN_I8 : dtype;
}

static bool is_refused(const function *f, kiln_dtype dtype)
{
    return (dtype == KILN_BOOL && (f->traits & NO_BOOL)) ||
           (is_float_type(dtype) && (f->traits & NO_FLOAT)) || (is_complex_type(dtype) && !f->on_complex);
}

static test_number reference(const function *f, kiln_dtype dtype, test_number a, test_number b)
{
    if (is_complex_type(dtype))
        return f->on_complex(a, b);
    long double x = creall(number_cast(a, dtype)), y = creall(number_cast(b, dtype));
    if (is_float_type(dtype))
        return f->real(x, y, dtype);
    __int128 whole =
        f->integer ? f->integer((__int128)x, (__int128)y, dtype) : (__int128)f->real(x, y, dtype);
    return dtype == KILN_BOOL ? whole != 0 : number_wrap((unsigned __int128)whole, dtype);
}

static bool is_within(test_number z, long double low, long double high)
{
    long double real = fabsl(creall(z)), imaginary = fabsl(cimagl(z));
    return real >= low && real <= high && imaginary >= low && imaginary <= high;
}

/* The complex bounds cover finite operands whose result is finite. */
static bool is_promised(const function *f, kiln_dtype dtype, test_number a, test_number b, test_number result)
{
    if (!is_complex_type(dtype) || (f->traits & ALL_COMPLEX))
        return true;
    long double most = float_special(dtype, 14), low = f->traits & MODERATE ? 0.125 : 0,
                high = f->traits & MODERATE ? 4 : most;
    return is_within(a, low, high) && (f->unary || is_within(b, low, high)) && is_within(result, 0, most / 2);
}

static void check_function(const function *f, kiln_dtype dtype, const operand *a, const operand *b)
{
    kiln_dtype applied = applied_type(f, dtype), type = f->traits & GIVES_REAL ? part_type(applied) : applied;
    test_number *values = harness_allocate(COUNT, sizeof *values);
    bool *ignored = harness_allocate(COUNT, sizeof *ignored);
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = reference(f, applied, a->values[i], b->values[i]);
        ignored[i] = !is_promised(f, applied, a->values[i], b->values[i], values[i]);
    }
    double ulps = is_complex_type(applied) ? f->complex_ulps
                  : applied == KILN_F16    ? fmin(f->ulps, 1)
                                           : f->ulps;
    kiln_operand x = KILN_OPERAND(a->array);
    WANT(harness_format("%s of %s", f->name, kiln_dtype_name(dtype)),
         f->unary ? f->unary(x) : f->binary(x, KILN_OPERAND(b->array)),
         f->traits & GIVES_BOOL ? KILN_BOOL : type, line, values, .ulps = ulps,
         .error = f->traits & NEAR_ZERO ? ulps * (double)number_ulp(1, type) : 0,
         .any_zero = f->traits & ANY_ZERO,
         .signed_zero = !is_complex_type(applied) && !(f->traits & ANY_ZERO), .ignored = ignored,
         .operands = {a->values, f->binary ? b->values : NULL});
}

/* Each function meets one of the types in each `period`. An inexact function of integers is a cast and the
 * float's function, so those are thinned further. */
static void check_types(kiln_dtype first, kiln_dtype last, size_t period)
{
    for (kiln_dtype dtype = first; dtype <= last; dtype++) {
        operand a = make_operand(dtype, 0), b = make_operand(dtype, 1);
        for (size_t i = 0; i < function_count; i++) {
            const function *f = &functions[i];
            bool converts = dtype < KILN_F16 && (f->traits & INEXACT);
            if (!is_refused(f, dtype) && harness_sampled(i + dtype, converts ? 31 : period))
                check_function(f, dtype, &a, &b);
        }
    }
}

static void functions_of_bools(void)
{
    check_types(KILN_BOOL, KILN_BOOL, 1);
}

static void functions_of_integers(void)
{
    check_types(KILN_I8, KILN_U64, 3);
}

static void functions_of_f16(void)
{
    check_types(KILN_F16, KILN_F16, 3);
}

static void functions_of_f32_and_f64(void)
{
    check_types(KILN_F32, KILN_F64, 1);
}

static void functions_of_complex_numbers(void)
{
    check_types(KILN_C64, KILN_C128, 2);
}

/* The quotients are those of long double. */
static void complex_division_keeps_the_digits_of_subnormals(void)
{
    const test_number tiny = -0x1p-147L - 0x692p-149L * I, small = -0x1.ee1p-15L - 0x1.ec2p-26L * I;
    kiln_array *a = ARRAY(KILN_C64, KILN_SHAPE(2), tiny, small / 16),
               *b = ARRAY(KILN_C64, KILN_SHAPE(2), small, tiny);
    WANT_CLOSE(kiln_div(a, b), KILN_C64, KILN_SHAPE(2), 4, tiny / small, small / 16 / tiny);
}

static void functions_refuse_by_name(void)
{
    for (kiln_dtype dtype = 0; dtype < (kiln_dtype)DTYPE_COUNT; dtype++) {
        kiln_operand x = KILN_OPERAND(kiln_ones(dtype, KILN_SHAPE(2))),
                     other = KILN_OPERAND(kiln_ones(dtype, KILN_SHAPE(3)));
        for (const function *f = functions; f < functions + function_count; f++) {
            WANT_ERROR(f->unary ? f->unary(KILN_OPERAND(NULL)) : f->binary(x, KILN_OPERAND(NULL)),
                       KILN_ERROR_ARGUMENT, f->name);
            if (is_refused(f, dtype))
                WANT_ERROR(f->unary ? f->unary(x) : f->binary(x, x), KILN_ERROR_TYPE,
                           harness_format("%s: not defined for %s", f->name, kiln_dtype_name(dtype)));
            else if (f->binary)
                WANT_ERROR(f->binary(x, other), KILN_ERROR_SHAPE, f->name);
        }
    }
}

static void casts_between_all_types(void)
{
    for (kiln_dtype from = 0; from < (kiln_dtype)DTYPE_COUNT; from++) {
        operand x = make_operand(from, 0);
        for (kiln_dtype to = 0; to < (kiln_dtype)DTYPE_COUNT; to++) {
            if (!harness_sampled(from + to, 2))
                continue;
            test_number *values = harness_allocate(COUNT, sizeof *values);
            for (size_t i = 0; i < COUNT; i++)
                values[i] = is_integer_type(from) && is_integer_type(to)
                                ? number_wrap((unsigned __int128)(__int128)creall(x.values[i]), to)
                                : number_cast(x.values[i], to);
            WANT(harness_format("%s to %s", kiln_dtype_name(from), kiln_dtype_name(to)),
                 kiln_cast(x.array, to), to, line, values, .operands = {x.values});
        }
    }
    kiln_array *one = ARRAY(KILN_F32, KILN_SHAPE(2), 1, -0.0);
    WANT_VALUES(kiln_bitcast(one, KILN_U32), KILN_U32, KILN_SHAPE(2), 0x3f800000, 0x80000000);
    WANT_VALUES(kiln_bitcast(ARRAY(KILN_I16, KILN_SHAPE(1), 0x3e00), KILN_F16), KILN_F16, KILN_SHAPE(1), 1.5);
    WANT_ERROR(kiln_bitcast(one, KILN_F64), KILN_ERROR_TYPE, "f32 and f64 differ in width");
    WANT_ERROR(kiln_cast(one, (kiln_dtype)99), KILN_ERROR_TYPE, "99 is not an element type");
}

static void plain_numbers_convert_as_elements_do(void)
{
    static const double numbers[] = {-0.0,  0.1,     -1.9,      255.5, 2049,   2051,  65519,
                                     65520, 0x1p-25, 0x1.8p-24, -1e10, 0x1p63, 1e300, NAN};
    for (kiln_dtype dtype = 0; dtype < (kiln_dtype)DTYPE_COUNT; dtype++)
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            WANT(harness_format("%g as %s", numbers[i], kiln_dtype_name(dtype)), kiln_cast(numbers[i], dtype),
                 dtype, KILN_SCALAR, NUMBERS(KILN_SCALAR, numbers[i]));
    WANT_VALUES(kiln_cast(300, KILN_U8), KILN_U8, KILN_SCALAR, 44);
}

static void promotion_follows_numpy(void)
{
    /* numpy.promote_types, with the letters a to n for the types in the order of kiln_dtype. */
    static const char *const table[] = {
        "abcdefghijklmn", "bbcdecdeljklmn", "cccdecdelkklmn", "ddddeddellllnn", "eeeeeeeellllnn",
        "fccdefghijklmn", "gdddegghikklmn", "heeeehhhilllnn", "illlliiiilllnn", "jjklljklljklmn",
        "kkkllkkllkklmn", "llllllllllllnn", "mmmnnmmnnmmnmn", "nnnnnnnnnnnnnn"};
    for (kiln_dtype a = 0; a < (kiln_dtype)DTYPE_COUNT; a++) {
        for (kiln_dtype b = 0; b < (kiln_dtype)DTYPE_COUNT; b++) {
            kiln_dtype wanted = (kiln_dtype)(table[a][b] - 'a');
            assert_int_equal(kiln_promote(a, b), wanted);
            if (!harness_sampled(a * 3 + b, 7))
                continue;
            WANT(harness_format("%s times %s", kiln_dtype_name(a), kiln_dtype_name(b)),
                 kiln_mul(ARRAY(a, KILN_SHAPE(2, 1), 0, 1), ARRAY(b, KILN_SHAPE(2), 1, 0)), wanted,
                 KILN_SHAPE(2, 2), NUMBERS(KILN_SHAPE(4), 0, 0, 1, 0));
        }
    }
}

static void plain_numbers_are_weak(void)
{
    kiln_shape two = KILN_SHAPE(2);
    kiln_array *bytes = ARRAY(KILN_U8, two, 1, 250), *flags = ARRAY(KILN_BOOL, two, 0, 1);
    WANT_VALUES(kiln_add(bytes, 10), KILN_U8, two, 11, 4);
    WANT_VALUES(kiln_mul(bytes, 0.5), KILN_F64, two, 0.5, 125);
    WANT_VALUES(kiln_div(bytes, 1000), KILN_F64, two, 0.001, 0.25);
    WANT_VALUES(kiln_add(flags, 1), KILN_I64, two, 1, 2);
    WANT_VALUES(kiln_add(flags, (bool)1), KILN_BOOL, two, 1, 1);
    WANT_VALUES(kiln_sub(1, ARRAY(KILN_F32, two, 0.25, 3)), KILN_F32, two, 0.75, -2);
    WANT_VALUES(kiln_add(ARRAY(KILN_F16, two, 2048, 1), 1.0), KILN_F16, two, 2048, 2);
    WANT_VALUES(kiln_mul(ARRAY(KILN_C64, two, 1 + 2 * I, 3 - I), 2), KILN_C64, two, 2 + 4 * I, 6 - 2 * I);
    WANT_VALUES(kiln_add(ARRAY(KILN_U64, two, 0, 2), UINT64_MAX), KILN_U64, two, UINT64_MAX, 1);
    WANT_VALUES(kiln_add(2, 3), KILN_I64, KILN_SCALAR, 5);
    WANT_VALUES(kiln_hypot(ARRAY(KILN_I8, two, -3, 0), ARRAY(KILN_U8, two, 4, 0)), KILN_F16, two, 5, 0);
    WANT_ERROR(kiln_add(bytes, 256), KILN_ERROR_ARGUMENT, "add: the integer 256 does not fit u8");
    WANT_ERROR(kiln_mul(-1, bytes), KILN_ERROR_ARGUMENT, "the integer -1 does not fit u8");
    WANT_ERROR(kiln_add(bytes, ((kiln_operand){.kind = (kiln_operand_kind)9})), KILN_ERROR_ARGUMENT,
               "kind of operand");
}

/* Every f16 widens exactly, and each f32 at or beside a midpoint narrows to the nearest, ties to even. A NaN
 * becomes quiet and keeps its upper bits. Some backends have instructions for this, and the others must
 * agree. */
static void every_f16_converts_both_ways(void)
{
    enum { COUNT = 1 << 16, INFINITE = 0x7c00 };
    const kiln_shape line = KILN_SHAPE(COUNT);
    test_number *wide = harness_allocate(COUNT, sizeof *wide), *near = harness_allocate(COUNT, sizeof *near),
                *narrow = harness_allocate(COUNT, sizeof *narrow);
    for (uint32_t half = 0; half < COUNT; half++) {
        uint32_t size = half & 0x7fff, field = size >> 10, side = half / 2 % 3, bits, middle;
        float unit = ldexpf(1, (int)(field ? field : 1) - 25),
              value = unit * (float)(size % 1024 + (field ? 1024 : 0));
        memcpy(&bits, &value, sizeof bits);
        memcpy(&middle, &(float){value + unit / 2}, sizeof middle);
        uint32_t special = 0x7f800000 | (size & 0x3ff) << 13, sign = half >> 15 << 31;
        wide[half] = sign | (size < INFINITE ? bits : special | (uint32_t)(size > INFINITE) << 22);
        near[half] = sign | (size < INFINITE ? middle + side - 1 : special);
        narrow[half] = size < INFINITE ? half + (side == 1 ? half % 2 : side / 2)
                                       : half | (uint32_t)(size > INFINITE) << 9;
    }
    kiln_array *halves = kiln_bitcast(kiln_cast(kiln_iota(KILN_I32, line), KILN_U16), KILN_F16);
    WANT(HERE, kiln_bitcast(kiln_cast(halves, KILN_F32), KILN_U32), KILN_U32, line, wide);
    WANT(HERE,
         kiln_bitcast(kiln_cast(kiln_bitcast(array_of(KILN_U32, line, near), KILN_F32), KILN_F16), KILN_U16),
         KILN_U16, line, narrow);
}

static void f16_rounds_after_each_operation(void)
{
    kiln_array *x = ARRAY(KILN_F16, KILN_SHAPE(2), 2048, 60000);
    WANT_VALUES(kiln_add(kiln_add(x, 1), 1), KILN_F16, KILN_SHAPE(2), 2048, 60000);
    WANT_VALUES(kiln_div(kiln_mul(x, 2), 2), KILN_F16, KILN_SHAPE(2), 2048, INFINITY);
}

static void integers_compare_exactly(void)
{
    kiln_shape three = KILN_SHAPE(3);
    kiln_array *with_sign = ARRAY(KILN_I64, three, -1, INT64_MAX, INT64_MAX - 1);
    kiln_array *without = ARRAY(KILN_U64, three, UINT64_MAX, INT64_MAX, INT64_MAX),
               *bytes = ARRAY(KILN_U8, three, 0, 44, 255);
    WANT_VALUES(kiln_equal(with_sign, without), KILN_BOOL, three, 0, 1, 0);
    WANT_VALUES(kiln_not_equal(without, with_sign), KILN_BOOL, three, 1, 0, 1);
    WANT_VALUES(kiln_less(with_sign, without), KILN_BOOL, three, 1, 0, 1);
    WANT_VALUES(kiln_less_equal(without, with_sign), KILN_BOOL, three, 0, 1, 0);
    WANT_VALUES(kiln_equal(bytes, 300), KILN_BOOL, three, 0, 0, 0);
    WANT_VALUES(kiln_less(bytes, 300), KILN_BOOL, three, 1, 1, 1);
    WANT_VALUES(kiln_greater(bytes, -1), KILN_BOOL, three, 1, 1, 1);
    WANT_VALUES(kiln_greater_equal(-1, without), KILN_BOOL, three, 0, 0, 0);
    WANT_VALUES(kiln_less(with_sign, UINT64_MAX), KILN_BOOL, three, 1, 1, 1);
    WANT_VALUES(kiln_less(-1, UINT64_MAX), KILN_BOOL, KILN_SCALAR, 1);
}

static void check_power(const operand *x, kiln_dtype dtype, double exponent)
{
    test_number *values = harness_allocate(COUNT, sizeof *values);
    for (size_t i = 0; i < COUNT; i++)
        values[i] = exponent == 0.5 ? sqrtl(creall(x->values[i])) : powl(creall(x->values[i]), exponent);
    /* A negative power is the reciprocal of a positive one, and is 0 where that overflows. */
    double flushed = exponent < 0 ? (double)(1 / float_special(dtype, 14)) : 0;
    WANT(harness_format("%s to the %g", kiln_dtype_name(dtype), exponent), kiln_pow(x->array, exponent),
         dtype, line, values, .ulps = 16, .error = flushed, .signed_zero = true, .operands = {x->values});
}

static void powers_by_plain_numbers(void)
{
    for (kiln_dtype dtype = KILN_F16; dtype <= KILN_F64; dtype++) {
        operand x = make_operand(dtype, 0);
        for (int halves = -9; halves <= 9; halves++)
            if (harness_sampled((size_t)(halves + 9) + dtype, 3))
                check_power(&x, dtype, halves / 2.0);
    }
    kiln_shape two = KILN_SHAPE(2);
    kiln_array *small = ARRAY(KILN_I8, two, -3, 7), *z = ARRAY(KILN_C128, two, 1 + I, -4);
    WANT_VALUES(kiln_pow(small, 3), KILN_I8, two, -27, 87);
    WANT_VALUES(kiln_pow(small, 0), KILN_I8, two, 1, 1);
    WANT_VALUES(kiln_pow(2, small), KILN_I8, two, 0, -128);
    WANT(HERE, kiln_pow(z, 10), KILN_C128, two, NUMBERS(two, 32 * I, 1048576), .any_zero = true);
    WANT(HERE, kiln_pow(z, -2), KILN_C128, two, NUMBERS(two, -0.5 * I, 0.0625), .any_zero = true);
    WANT_CLOSE(kiln_pow(z, 0.5), KILN_C128, two, 4, csqrtl(1 + I), 2 * I);
    WANT_VALUES(kiln_pow(kiln_zeros(KILN_C64, two), ARRAY(KILN_C64, two, 0, 2.5)), KILN_C64, two, 1, 0);
    WANT_ERROR(kiln_pow(small, -1), KILN_ERROR_ARGUMENT, "negative power");
}

static void functions_of_three_operands(void)
{
    kiln_shape shape = KILN_SHAPE(2, 2);
    kiln_array *condition = ARRAY(KILN_F32, KILN_SHAPE(2, 1), NAN, -0.0);
    for (kiln_dtype dtype = KILN_I8; dtype < (kiln_dtype)DTYPE_COUNT; dtype++) {
        kiln_array *x = ARRAY(dtype, shape, 1, 2, 3, 9), *row = ARRAY(dtype, KILN_SHAPE(2), 5, 6);
        WANT_VALUES(kiln_where(condition, x, row), dtype, shape, 1, 2, 5, 6);
        WANT_VALUES(kiln_fma(x, row, 1), dtype, shape, 6, 13, 16, 55);
        WANT_VALUES(kiln_clip(x, 2, row), dtype, shape, 2, 2, 3, 6);
    }
    kiln_array *near_one = ARRAY(KILN_F32, KILN_SCALAR, 1 + 0x1p-13);
    WANT_VALUES(kiln_fma(near_one, near_one, -1), KILN_F32, KILN_SCALAR, 0x1p-12 + 0x1p-26);
    WANT_VALUES(kiln_sub(kiln_mul(near_one, near_one), 1), KILN_F32, KILN_SCALAR, 0x1p-12);
    WANT_VALUES(kiln_where(condition, 1, 2.5), KILN_F64, KILN_SHAPE(2, 1), 1, 2.5);
    WANT_VALUES(kiln_clip(condition, 1, 2), KILN_F32, KILN_SHAPE(2, 1), NAN, 1);
    WANT_VALUES(kiln_clip(ARRAY(KILN_I8, KILN_SHAPE(2), -128, 127), -1000, 1000), KILN_I8, KILN_SHAPE(2),
                -128, 127);
    WANT_VALUES(kiln_complex(ARRAY(KILN_F16, KILN_SHAPE(2), 1, 2), 3), KILN_C64, KILN_SHAPE(2), 1 + 3 * I,
                2 + 3 * I);
    WANT_VALUES(kiln_complex(ARRAY(KILN_I32, KILN_SCALAR, 1), near_one), KILN_C128, KILN_SCALAR,
                1 + (1 + 0x1p-13) * I);
    WANT_ERROR(kiln_where(condition, kiln_ones(KILN_C64, KILN_SHAPE(3, 1)), 0), KILN_ERROR_SHAPE, "where");
}

static void zeros_choose_the_side_of_a_branch_cut(void)
{
    kiln_shape two = KILN_SHAPE(2);
    kiln_array *cut = ARRAY(KILN_C64, two, __builtin_complex(-4.0, 0.0), __builtin_complex(-4.0, -0.0));
    WANT_VALUES(kiln_sqrt(cut), KILN_C64, two, __builtin_complex(0.0, 2.0), __builtin_complex(0.0, -2.0));
    WANT_CLOSE(kiln_log(cut), KILN_C64, two, 8, logl(4) + M_PI * I, logl(4) - M_PI * I);
}

/* One kernel serves every length, so this reaches each of its tails and thread counts. */
static void every_length_has_the_right_ends(void)
{
    static const int64_t lengths[] = {0,  1,  2,   3,   7,   8,    15,   16,   17,    31,    33,
                                      63, 65, 127, 255, 257, 1023, 1025, 4099, 70001, 300007};
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        size_t count = (size_t)lengths[k];
        kiln_shape shape = KILN_SHAPE(lengths[k]);
        test_number *a = numbers_between(KILN_I16, count, -99, 99),
                    *b = numbers_between(KILN_F32, count, 1, 2);
        kiln_array *result =
            kiln_sub(kiln_mul(array_of(KILN_I16, shape, a), 3), array_of(KILN_F32, shape, b));
        for (size_t i = 0; i < count; i++)
            a[i] = creall(a[i]) * 3 - creall(b[i]);
        WANT(harness_format("length %zu", count), result, KILN_F32, shape, a);
        want_flush();
    }
}

static void eight_dimensions_broadcast(void)
{
    kiln_shape even = KILN_SHAPE(2, 1, 2, 1, 2, 1, 2, 1), odd = KILN_SHAPE(2, 1, 2, 1, 2, 1, 2);
    test_number values[256];
    for (int i = 0; i < 256; i++) {
        int first = 0, second = 0;
        for (int bit = 3; bit >= 0; bit--) {
            first = 2 * first + (i >> (2 * bit + 1) & 1);
            second = 2 * second + (i >> 2 * bit & 1);
        }
        values[i] = 100 * first + second;
    }
    kiln_array *sum = kiln_add(kiln_mul(kiln_iota(KILN_I32, even), 100), kiln_iota(KILN_I32, odd));
    WANT(HERE, sum, KILN_I32, KILN_SHAPE(2, 2, 2, 2, 2, 2, 2, 2), values);
}

static const function *function_named(const char *name)
{
    const function *f = functions;
    while (strcmp(f->name, name) != 0)
        f++;
    return f;
}

/* The multiples of the divisor next to each dividend, and their neighbours, are where a factor is first
 * wrong. */
static void check_plain_divisor(const function *f, kiln_dtype dtype, const operand *x, __int128 divisor)
{
    test_number *dividends = harness_allocate(COUNT, sizeof *dividends),
                *values = harness_allocate(COUNT, sizeof *values);
    for (size_t i = 0; i < COUNT; i++) {
        __int128 dividend = (__int128)creall(x->values[i]);
        dividend -= divisor && i % 3 ? dividend % divisor + (i % 3 == 1) : 0;
        dividends[i] = number_wrap((unsigned __int128)dividend, dtype);
        values[i] = reference(f, dtype, dividends[i], (long double)divisor);
    }
    kiln_operand plain = divisor < 0 ? KILN_OPERAND((int64_t)divisor) : KILN_OPERAND((uint64_t)divisor);
    WANT(harness_format("%s of %s by %.0Lf", f->name, kiln_dtype_name(dtype), (long double)divisor),
         f->binary(KILN_OPERAND(array_of(dtype, line, dividends)), plain), dtype, line, values,
         .operands = {dividends});
}

static void integers_shift_by_plain_numbers(void)
{
    for (kiln_dtype dtype = KILN_I8; dtype <= KILN_U64; dtype++) {
        operand x = make_operand(dtype, 0);
        int width = 8 * (int)kiln_dtype_size(dtype);
        const int counts[] = {0, 1, 5, width - 1, width};
        for (size_t i = 0; i < 2 * COUNT_OF(counts); i++)
            if (harness_sampled(i / 2 + dtype, 2))
                check_plain_divisor(function_named(i % 2 ? "shift_left" : "shift_right"), dtype, &x,
                                    counts[i / 2]);
    }
}

static void integers_divide_by_plain_numbers(void)
{
    static const char *const names[] = {"floor_divide", "remainder", "trunc_divide", "fmod"};
    for (kiln_dtype dtype = KILN_I8; dtype <= KILN_U64; dtype++) {
        operand x = make_operand(dtype, 0);
        for (size_t i = 0; i < SPECIALS + 8; i++) {
            test_number divisor =
                i < SPECIALS ? integer_special(dtype, i) : x.values[COUNT + SPECIALS - 1 - i];
            if (harness_sampled(i / 2 + dtype, 3))
                check_plain_divisor(function_named(names[(i / 2 + dtype) / 3 % COUNT_OF(names)]), dtype, &x,
                                    (__int128)creall(divisor));
        }
    }
}

static void dividing_by_zero_and_minus_one_is_defined(void)
{
    kiln_shape two = KILN_SHAPE(2);
    kiln_array *a = ARRAY(KILN_I32, two, 1, INT32_MIN), *b = ARRAY(KILN_I32, two, 0, -1);
    WANT_VALUES(kiln_floor_divide(a, b), KILN_I32, two, 0, INT32_MIN);
    WANT_VALUES(kiln_trunc_divide(a, b), KILN_I32, two, 0, INT32_MIN);
    WANT_VALUES(kiln_remainder(a, b), KILN_I32, two, 0, 0);
    WANT_VALUES(kiln_div(a, b), KILN_F64, two, INFINITY, 0x1p31);
}

static void fmin_and_fmax_with_a_number_skip_nan(void)
{
    for (kiln_dtype dtype = KILN_F16; dtype <= KILN_F64; dtype++) {
        kiln_array *x = ARRAY(dtype, KILN_SHAPE(3), NAN, -1, 4);
        WANT_VALUES(kiln_fmax(x, 0), dtype, KILN_SHAPE(3), 0, 0, 4);
        WANT_VALUES(kiln_fmin(INFINITY, x), dtype, KILN_SHAPE(3), INFINITY, -1, 4);
        WANT_VALUES(kiln_fmin(x, NAN), dtype, KILN_SHAPE(3), NAN, -1, 4);
        WANT_VALUES(kiln_fmax(-NAN, x), dtype, KILN_SHAPE(3), NAN, -1, 4);
    }
}

TEST_PROGRAM(TEST(fmin_and_fmax_with_a_number_skip_nan), TEST(functions_of_bools),
             TEST(functions_of_integers), TEST(functions_of_f16), TEST(functions_of_f32_and_f64),
             TEST(functions_of_complex_numbers), TEST(complex_division_keeps_the_digits_of_subnormals),
             TEST(functions_refuse_by_name), TEST(casts_between_all_types),
             TEST(plain_numbers_convert_as_elements_do), TEST(promotion_follows_numpy),
             TEST(plain_numbers_are_weak), TEST(every_f16_converts_both_ways),
             TEST(f16_rounds_after_each_operation), TEST(integers_compare_exactly),
             TEST(powers_by_plain_numbers), TEST(functions_of_three_operands),
             TEST(zeros_choose_the_side_of_a_branch_cut), TEST(every_length_has_the_right_ends),
             TEST(eight_dimensions_broadcast), TEST(integers_divide_by_plain_numbers),
             TEST(integers_shift_by_plain_numbers), TEST(dividing_by_zero_and_minus_one_is_defined))
