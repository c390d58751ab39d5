/* Comparisons, tests, logic and bitwise operations. */
#include "ops/function.h"

static bool is_signed_array(kiln_operand operand)
{
    return operand.kind == KILN_OPERAND_ARRAY &&
           kiln_dtype_is(kiln_dtype_of(operand.as.array), KILN_CLASS_SIGNED);
}

static bool is_u64_array(kiln_operand operand)
{
    return operand.kind == KILN_OPERAND_ARRAY && kiln_dtype_of(operand.as.array) == KILN_U64;
}

/* What the comparison gives when operand `lesser` is known to be less than the other. */
static bool outcome(kiln_op op, int lesser)
{
    return op == KILN_OP_NOT_EQUAL || (op != KILN_OP_EQUAL && lesser == 0);
}

/* A signed array against a u64 one: no type holds both, but a negative element is the lesser. */
static kiln_node *compare_mixed(const kiln_function *function, const kiln_operand *operands, int signed_side)
{
    kiln_node *in[] = {operands[0].as.array->node, operands[1].as.array->node};
    kiln_formula f;
    kiln_formula_open(&f, function->name, in[0]->device, in[signed_side]->dtype);
    kiln_node *plain =
        binary(&f, function->op, converted(&f, in[0], KILN_U64), converted(&f, in[1], KILN_U64));
    kiln_node *settled = whole(&f, KILN_BOOL, outcome(function->op, signed_side));
    return kiln_formula_close(&f, pick(&f, is_negative(&f, in[signed_side]), settled, plain));
}

/* One answer for each element of `operand`. */
static kiln_node *compare_settled(kiln_operand operand, kiln_device *device, bool answer)
{
    kiln_node *constant = kiln_constant_integer(device, KILN_BOOL, answer);
    if (operand.kind != KILN_OPERAND_ARRAY)
        return constant;
    return kiln_node_broadcast(constant, &operand.as.array->node->shape);
}

static kiln_array *compare(const kiln_function *function, kiln_operand a, kiln_operand b)
{
    const kiln_operand operands[] = {a, b};
    kiln_dtype dtype;
    kiln_device *device;
    if (kiln_operands_promote(function->name, 2, operands, &dtype, &device) != KILN_OK)
        return NULL;
    for (int side = 0; side < 2; side++) {
        if (dtype == KILN_F64 && is_signed_array(operands[side]) && is_u64_array(operands[!side]))
            return kiln_result(compare_mixed(function, operands, side));
        if (!kiln_dtype_is(dtype, KILN_CLASS_INTEGER) || !kiln_operand_is_whole(operands[side]))
            continue;
        int beyond = kiln_operand_beyond(operands[side], dtype);
        if (beyond)
            return kiln_result(
                compare_settled(operands[!side], device, outcome(function->op, beyond < 0 ? side : !side)));
    }
    return kiln_function_call(function, operands);
}

#define COMPARISON(id, row, rule, left, right)                                                               \
    kiln_array *(kiln_##id)(kiln_operand a, kiln_operand b)                                                  \
    {                                                                                                        \
        static const kiln_function function = {.name = #id,                                                  \
                                               .arity = 2,                                                   \
                                               .typing = KILN_TYPING_NUMERIC,                                \
                                               .op = KILN_OP_##row,                                          \
                                               .complex_binary = kiln_complex_##rule};                       \
        return compare(&function, left, right);                                                              \
    }

COMPARISON(equal, EQUAL, equal, a, b)
COMPARISON(not_equal, NOT_EQUAL, not_equal, a, b)
COMPARISON(less, LESS, less, a, b)
COMPARISON(less_equal, LESS_EQUAL, less_equal, a, b)
COMPARISON(greater, LESS, less, b, a)
COMPARISON(greater_equal, LESS_EQUAL, less_equal, b, a)

static kiln_node *never(kiln_formula *f, kiln_node *const *in)
{
    return filled(f, KILN_BOOL, 0, in[0]);
}

static kiln_node *always(kiln_formula *f, kiln_node *const *in)
{
    return filled(f, KILN_BOOL, 1, in[0]);
}

/* A test of floats by a word of the formula; `join` combines those of a complex number's parts. */
#define TEST(id, word, join, exact)                                                                          \
    static kiln_node *float_##id(kiln_formula *f, kiln_node *const *in)                                      \
    {                                                                                                        \
        return word(f, in[0]);                                                                               \
    }                                                                                                        \
    static kiln_pair complex_##id(kiln_formula *f, kiln_pair z)                                              \
    {                                                                                                        \
        return real_only(join(f, word(f, z.re), word(f, z.im)));                                             \
    }                                                                                                        \
    KILN_DEFINE_UNARY(id, .bools = (exact), .integers = (exact), .floats = float_##id,                       \
                      .complex_unary = complex_##id)

static kiln_node *integer_signbit(kiln_formula *f, kiln_node *const *in)
{
    return is_negative(f, in[0]);
}

static kiln_node *float_signbit(kiln_formula *f, kiln_node *const *in)
{
    return is_negative(f, with_sign(f, number(f, 1), in[0]));
}

TEST(isnan, is_nan, either, never)
TEST(isinf, is_infinite, either, never)
TEST(isfinite, is_finite, both, always)
KILN_DEFINE_UNARY(signbit, .bools = never, .integers = integer_signbit, .floats = float_signbit)

KILN_DEFINE_BINARY(logical_and, .typing = KILN_TYPING_TRUTH, .op = KILN_OP_AND)
KILN_DEFINE_BINARY(logical_or, .typing = KILN_TYPING_TRUTH, .op = KILN_OP_OR)
KILN_DEFINE_BINARY(logical_xor, .typing = KILN_TYPING_TRUTH, .op = KILN_OP_XOR)
KILN_DEFINE_UNARY(logical_not, .typing = KILN_TYPING_TRUTH, .op = KILN_OP_INVERT)

KILN_DEFINE_BINARY(bitwise_and, .refused = KILN_CLASS_FLOAT, .op = KILN_OP_AND)
KILN_DEFINE_BINARY(bitwise_or, .refused = KILN_CLASS_FLOAT, .op = KILN_OP_OR)
KILN_DEFINE_BINARY(bitwise_xor, .refused = KILN_CLASS_FLOAT, .op = KILN_OP_XOR)
KILN_DEFINE_UNARY(bitwise_invert, .refused = KILN_CLASS_FLOAT, .op = KILN_OP_INVERT)

/* Whether a count is one known number, within the width of its type. */
static bool is_plain(const kiln_node *count)
{
    return kiln_node_is_number(count) && count->bits < UINT64_C(8) * kiln_dtypes[count->dtype].size;
}

/* Few processors have a count for each lane of under 32 bits. */
static kiln_node *shifted_by_lane(kiln_formula *f, kiln_op op, kiln_node *const *in)
{
    if (kiln_dtypes[f->type].size >= kiln_dtypes[KILN_I32].size)
        return binary(f, op, in[0], in[1]);
    return converted(f, binary(f, op, converted(f, in[0], KILN_I32), converted(f, in[1], KILN_I32)), f->type);
}

static kiln_node *integer_shift_left(kiln_formula *f, kiln_node *const *in)
{
    if (is_plain(in[1]) && kiln_dtypes[f->type].size < kiln_dtypes[KILN_I32].size)
        return times(f, in[0], whole(f, f->type, INT64_C(1) << in[1]->bits));
    return shifted_by_lane(f, KILN_OP_SHIFT_LEFT, in);
}

static kiln_node *integer_shift_right(kiln_formula *f, kiln_node *const *in)
{
    return is_plain(in[1]) ? binary(f, KILN_OP_SHIFT_DOWN, in[0], in[1])
                           : shifted_by_lane(f, KILN_OP_SHIFT_RIGHT, in);
}

KILN_DEFINE_BINARY(shift_left, .typing = KILN_TYPING_NUMERIC, .refused = KILN_CLASS_FLOAT,
                   .integers = integer_shift_left)
KILN_DEFINE_BINARY(shift_right, .typing = KILN_TYPING_NUMERIC, .refused = KILN_CLASS_FLOAT,
                   .integers = integer_shift_right)
