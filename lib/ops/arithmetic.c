/* Arithmetic, rounding, extremes and the parts of complex numbers. */
#include "ops/function.h"

#include <math.h>

KILN_DEFINE_BINARY(add, .op = KILN_OP_ADD, .bools = kiln_rule_or, .complex_binary = kiln_complex_add)
KILN_DEFINE_BINARY(sub, .op = KILN_OP_SUBTRACT, .refused = KILN_CLASS_BOOL,
                   .complex_binary = kiln_complex_subtract)
KILN_DEFINE_BINARY(mul, .op = KILN_OP_MULTIPLY, .bools = kiln_rule_and,
                   .complex_binary = kiln_complex_multiply)
KILN_DEFINE_BINARY(div, .op = KILN_OP_DIVIDE, .typing = KILN_TYPING_QUOTIENT,
                   .complex_binary = kiln_complex_divide)

/* Whether an integer divisor is one known number of 2 or more, so that a multiplication can stand for it. */
static bool is_plain(const kiln_node *divisor)
{
    return kiln_node_is_number(divisor) && divisor->bits >= 2 &&
           divisor->bits <= kiln_dtypes[divisor->dtype].highest;
}

/* Rounds down. The factor and the shift are arguments of the kernel, as the divisor would be. */
static kiln_node *over_plain(kiln_formula *f, kiln_node *x, const kiln_node *divisor)
{
    int shift = 63 - __builtin_clzll(divisor->bits - 1);
    int point = 8 * kiln_dtypes[f->type].size + shift + kiln_dtype_is(f->type, KILN_CLASS_UNSIGNED);
    unsigned __int128 ones = ~(unsigned __int128)0 >> (128 - point);
    kiln_node *factor = whole(f, f->type, (int64_t)(uint64_t)(ones / divisor->bits + 1));
    return kiln_formula_apply(f, KILN_OP_DIVIDE_BY, x, factor, whole(f, f->type, shift));
}

static kiln_node *integer_trunc_divide(kiln_formula *f, kiln_node *const *in)
{
    if (!is_plain(in[1]))
        return over(f, in[0], in[1]);
    if (kiln_dtype_is(f->type, KILN_CLASS_UNSIGNED))
        return over_plain(f, in[0], in[1]);
    kiln_node *raised = plus(f, in[0], whole(f, f->type, (int64_t)in[1]->bits - 1));
    return over_plain(f, pick(f, is_negative(f, in[0]), raised, in[0]), in[1]);
}

static kiln_node *integer_fmod(kiln_formula *f, kiln_node *const *in)
{
    kiln_node *rest = minus(f, in[0], times(f, integer_trunc_divide(f, in), in[1]));
    return is_plain(in[1]) ? rest : pick(f, is_zero(f, in[1]), in[1], rest);
}

static kiln_node *integer_remainder(kiln_formula *f, kiln_node *const *in)
{
    return is_plain(in[1]) ? minus(f, in[0], times(f, over_plain(f, in[0], in[1]), in[1]))
                           : binary(f, KILN_OP_MODULO, in[0], in[1]);
}

static kiln_node *integer_floor_divide(kiln_formula *f, kiln_node *const *in)
{
    if (is_plain(in[1]))
        return over_plain(f, in[0], in[1]);
    return binary(f, kiln_dtype_is(f->type, KILN_CLASS_SIGNED) ? KILN_OP_FLOOR_DIVIDE : KILN_OP_DIVIDE, in[0],
                  in[1]);
}

static kiln_node *float_floor_divide(kiln_formula *f, kiln_node *const *in)
{
    return kiln_formula_apply(f, KILN_OP_FLOOR_QUOTIENT, in[0], in[1], binary(f, KILN_OP_FMOD, in[0], in[1]));
}

static kiln_node *float_remainder(kiln_formula *f, kiln_node *const *in)
{
    return binary(f, KILN_OP_FLOOR_REST, binary(f, KILN_OP_FMOD, in[0], in[1]), in[1]);
}

static kiln_node *float_trunc_divide(kiln_formula *f, kiln_node *const *in)
{
    return unary(f, KILN_OP_TRUNC, over(f, in[0], in[1]));
}

KILN_DEFINE_BINARY(floor_divide, .typing = KILN_TYPING_NUMERIC, .integers = integer_floor_divide,
                   .floats = float_floor_divide)
KILN_DEFINE_BINARY(remainder, .typing = KILN_TYPING_NUMERIC, .integers = integer_remainder,
                   .floats = float_remainder)
KILN_DEFINE_BINARY(trunc_divide, .typing = KILN_TYPING_NUMERIC, .integers = integer_trunc_divide,
                   .floats = float_trunc_divide)
KILN_DEFINE_BINARY(fmod, .typing = KILN_TYPING_NUMERIC, .op = KILN_OP_FMOD, .integers = integer_fmod)

static bool is_plain_number(const kiln_node *x)
{
    uint64_t magnitude_bits = x && x->dtype == KILN_F32 ? INT32_MAX : INT64_MAX;
    return x && kiln_node_is_number(x) && (x->bits & magnitude_bits) <= kiln_float_bits(x->dtype, INFINITY);
}

/* The better of two, or the other if one is NaN. A number, as in fmax(x, 0), needs no test. Of equals
 * the second wins, so only shapes choose that one: evaluating a number must not change the sign of a zero. */
static kiln_node *better_number(kiln_formula *f, kiln_op op, kiln_op untested, kiln_node *a, kiln_node *b)
{
    kiln_node *second = b && b->shape.rank == 0 ? b : a;
    return binary(f, is_plain_number(second) ? untested : op, second == b ? a : b, second);
}

static kiln_node *float_fmax(kiln_formula *f, kiln_node *const *in)
{
    return better_number(f, KILN_OP_FMAX, KILN_OP_GREATER_OR_SECOND, in[0], in[1]);
}

static kiln_node *float_fmin(kiln_formula *f, kiln_node *const *in)
{
    return better_number(f, KILN_OP_FMIN, KILN_OP_LESSER_OR_SECOND, in[0], in[1]);
}

KILN_DEFINE_BINARY(maximum, .op = KILN_OP_MAXIMUM, .bools = kiln_rule_or,
                   .complex_binary = kiln_complex_maximum)
KILN_DEFINE_BINARY(minimum, .op = KILN_OP_MINIMUM, .bools = kiln_rule_and,
                   .complex_binary = kiln_complex_minimum)
KILN_DEFINE_BINARY(fmax, .op = KILN_OP_MAXIMUM, .bools = kiln_rule_or, .floats = float_fmax,
                   .complex_binary = kiln_complex_fmax)
KILN_DEFINE_BINARY(fmin, .op = KILN_OP_MINIMUM, .bools = kiln_rule_and, .floats = float_fmin,
                   .complex_binary = kiln_complex_fmin)

/* outer(inner(in[0], in[1]), in[2]), consuming the nodes. */
static kiln_node *chain(const char *operation, const kiln_function *inner, const kiln_function *outer,
                        kiln_node **in)
{
    in[1] = kiln_function_apply(inner, operation, in);
    return kiln_function_apply(outer, operation, in + 1);
}

kiln_array *(kiln_fma)(kiln_operand a, kiln_operand b, kiln_operand c)
{
    static const kiln_function fma = {
        .name = "fma", .arity = 3, .op = KILN_OP_FMA, .complex_binary = kiln_complex_multiply};
    kiln_node *in[3];
    if (kiln_function_operands(&fma, (const kiln_operand[]){a, b, c}, in) != KILN_OK)
        return NULL;
    if (kiln_dtype_is(in[0]->dtype, KILN_CLASS_FLOAT))
        return kiln_result(kiln_function_apply(&fma, "fma", in));
    return kiln_result(chain("fma", &mul_function, &add_function, in));
}

kiln_array *(kiln_clip)(kiln_operand x, kiln_operand low, kiln_operand high)
{
    static const kiln_function clip = {.name = "clip", .arity = 3, .complex_binary = kiln_complex_maximum};
    kiln_operand operands[] = {x, low, high};
    kiln_dtype dtype;
    kiln_device *device;
    if (kiln_operands_promote("clip", 3, operands, &dtype, &device) != KILN_OK)
        return NULL;
    /* A bound that the type cannot reach never binds. */
    if (kiln_dtype_is(dtype, KILN_CLASS_INTEGER)) {
        if (kiln_operand_is_whole(low) && kiln_operand_beyond(low, dtype) < 0)
            operands[1] = kiln_operand_integer((int64_t)(0 - kiln_dtypes[dtype].lowest));
        if (kiln_operand_is_whole(high) && kiln_operand_beyond(high, dtype) > 0)
            operands[2] = kiln_operand_unsigned(kiln_dtypes[dtype].highest);
    }
    kiln_node *in[3];
    if (kiln_function_operands(&clip, operands, in) != KILN_OK)
        return NULL;
    return kiln_result(chain("clip", &maximum_function, &minimum_function, in));
}

static kiln_node *real_square(kiln_formula *f, kiln_node *const *in)
{
    return squared(f, in[0]);
}

static kiln_node *real_reciprocal(kiln_formula *f, kiln_node *const *in)
{
    return over(f, number(f, 1), in[0]);
}

static kiln_node *integer_sign(kiln_formula *f, kiln_node *const *in)
{
    return smaller(f, larger(f, in[0], number(f, -1)), number(f, 1));
}

static kiln_node *float_sign(kiln_formula *f, kiln_node *const *in)
{
    kiln_node *size = magnitude(f, in[0]);
    return pick(f, less(f, number(f, 0), size), with_sign(f, number(f, 1), in[0]), size);
}

static kiln_pair complex_same(kiln_formula *f, kiln_pair z)
{
    (void)f;
    return z;
}

#define SAME_IF_EXACT .bools = kiln_rule_same, .integers = kiln_rule_same
#define SAME_IF_REAL SAME_IF_EXACT, .floats = kiln_rule_same

KILN_DEFINE_UNARY(negative, .op = KILN_OP_NEGATE, .refused = KILN_CLASS_BOOL,
                  .complex_unary = kiln_complex_negate)
KILN_DEFINE_UNARY(positive, SAME_IF_REAL, .refused = KILN_CLASS_BOOL, .complex_unary = complex_same)
KILN_DEFINE_UNARY(abs, .op = KILN_OP_ABSOLUTE, .bools = kiln_rule_same, .complex_unary = kiln_complex_abs)
KILN_DEFINE_UNARY(square, .typing = KILN_TYPING_NUMERIC, .integers = real_square, .floats = real_square,
                  .complex_unary = kiln_complex_square)
KILN_DEFINE_UNARY(reciprocal, .typing = KILN_TYPING_NUMERIC, .integers = real_reciprocal,
                  .floats = real_reciprocal, .complex_unary = kiln_complex_reciprocal)
KILN_DEFINE_UNARY(sign, .refused = KILN_CLASS_BOOL, .integers = integer_sign, .floats = float_sign,
                  .complex_unary = kiln_complex_sign)
KILN_DEFINE_UNARY(floor, .op = KILN_OP_FLOOR, SAME_IF_EXACT)
KILN_DEFINE_UNARY(ceil, .op = KILN_OP_CEIL, SAME_IF_EXACT)
KILN_DEFINE_UNARY(trunc, .op = KILN_OP_TRUNC, SAME_IF_EXACT)
KILN_DEFINE_UNARY(round, .op = KILN_OP_RINT, SAME_IF_EXACT, .complex_unary = kiln_complex_round)

static kiln_node *real_imag(kiln_formula *f, kiln_node *const *in)
{
    return filled(f, f->type, 0, in[0]);
}

static kiln_node *real_angle(kiln_formula *f, kiln_node *const *in)
{
    return binary(f, KILN_OP_ATAN2, number(f, 0), in[0]);
}

static kiln_pair complex_real(kiln_formula *f, kiln_pair z)
{
    (void)f;
    return real_only(z.re);
}

static kiln_pair complex_imag(kiln_formula *f, kiln_pair z)
{
    (void)f;
    return real_only(z.im);
}

static kiln_pair complex_conj(kiln_formula *f, kiln_pair z)
{
    return (kiln_pair){z.re, negated(f, z.im)};
}

static kiln_node *from_parts(kiln_formula *f, kiln_node *const *in)
{
    return kiln_pair_join(f, (kiln_pair){in[0], in[1]});
}

KILN_DEFINE_UNARY(real, SAME_IF_REAL, .complex_unary = complex_real)
KILN_DEFINE_UNARY(imag, .bools = real_imag, .integers = real_imag, .floats = real_imag,
                  .complex_unary = complex_imag)
KILN_DEFINE_UNARY(conj, SAME_IF_REAL, .complex_unary = complex_conj)
KILN_DEFINE_UNARY(angle, .typing = KILN_TYPING_INEXACT, .floats = real_angle,
                  .complex_unary = kiln_complex_angle)

kiln_array *(kiln_complex)(kiln_operand real, kiln_operand imaginary)
{
    static const kiln_function function = {
        .name = "complex", .arity = 2, .typing = KILN_TYPING_INEXACT, .floats = from_parts};
    return kiln_function_call(&function, (const kiln_operand[]){real, imaginary});
}
