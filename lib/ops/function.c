/* Applies an elementwise function: promotion, then one row of the operation table or a composition. */
#include "ops/function.h"

#include "base/error.h"

enum { MOST_OPERANDS = 3 };

/* Each array finds its own float first: i8 with u8 gives f16, though together they would need i16. */
static kiln_dtype inexact_type(const kiln_function *function, const kiln_operand *operands,
                               kiln_dtype promoted)
{
    if (function->arity == 2 && operands[0].kind == KILN_OPERAND_ARRAY &&
        operands[1].kind == KILN_OPERAND_ARRAY)
        return kiln_promote(kiln_dtype_inexact(kiln_dtype_of(operands[0].as.array)),
                            kiln_dtype_of(operands[1].as.array));
    return kiln_dtype_inexact(promoted);
}

static kiln_dtype applied_type(const kiln_function *function, const kiln_operand *operands,
                               kiln_dtype promoted)
{
    bool exact = !kiln_dtype_is(promoted, KILN_CLASS_INEXACT);
    switch (function->typing) {
    case KILN_TYPING_NUMERIC:
        return promoted == KILN_BOOL ? KILN_I8 : promoted;
    case KILN_TYPING_INEXACT:
        return exact ? inexact_type(function, operands, promoted) : promoted;
    case KILN_TYPING_QUOTIENT:
        return exact ? KILN_F64 : promoted;
    case KILN_TYPING_TRUTH:
        return KILN_BOOL;
    default:
        return promoted;
    }
}

static void release_all(int count, kiln_node **nodes)
{
    for (int i = 0; i < count; i++)
        kiln_node_release(nodes[i]);
}

kiln_status kiln_function_operands(const kiln_function *function, const kiln_operand *operands,
                                   kiln_node **in)
{
    kiln_dtype dtype;
    kiln_device *device;
    kiln_status status = kiln_operands_promote(function->name, function->arity, operands, &dtype, &device);
    if (status != KILN_OK)
        return status;
    dtype = applied_type(function, operands, dtype);
    bool only_real = !function->complex_unary && !function->complex_binary;
    unsigned refused = function->refused | (only_real ? KILN_CLASS_COMPLEX : 0);
    if (kiln_dtype_is(dtype, refused))
        return kiln_dtype_require(function->name, dtype, ~refused);
    for (int i = 0; i < function->arity; i++) {
        in[i] = kiln_operand_node(function->name, operands[i], dtype, device);
        if (!in[i]) {
            release_all(i, in);
            return kiln_failure_code();
        }
    }
    return KILN_OK;
}

static kiln_rule *real_rule(const kiln_function *function, kiln_dtype dtype)
{
    if (kiln_dtype_is(dtype, KILN_CLASS_FLOAT))
        return function->floats;
    return dtype == KILN_BOOL ? function->bools : function->integers;
}

static kiln_node *compose_complex(kiln_formula *f, const kiln_function *function, kiln_node *const *in)
{
    kiln_pair first = kiln_pair_split(f, in[0]);
    if (function->arity == 1)
        return kiln_pair_join(f, function->complex_unary(f, first));
    return kiln_pair_join(f, function->complex_binary(f, first, kiln_pair_split(f, in[1])));
}

static kiln_node *compose(const kiln_function *function, const char *operation, kiln_node **in)
{
    kiln_dtype dtype = in[0]->dtype;
    kiln_rule *rule = real_rule(function, dtype);
    kiln_node *working[MOST_OPERANDS] = {NULL}, *result = NULL;
    kiln_formula f;
    kiln_formula_open(&f, operation, in[0]->device, dtype);
    for (int i = 0; i < function->arity; i++)
        working[i] = kiln_formula_hold(&f, kiln_convert(in[i], kiln_dtype_working(dtype)));
    if (f.failed)
        result = NULL;
    else if (kiln_dtype_is(dtype, KILN_CLASS_COMPLEX))
        result = compose_complex(&f, function, working);
    else
        result = rule ? rule(&f, working)
                      : kiln_formula_apply(&f, function->op, working[0], working[1], working[2]);
    if (f.half && result && result->dtype == KILN_F32)
        result = converted(&f, result, KILN_F16);
    return kiln_formula_close(&f, result);
}

kiln_node *kiln_function_apply(const kiln_function *function, const char *operation, kiln_node **in)
{
    if (!in[0]) {
        release_all(function->arity, in);
        return NULL;
    }
    kiln_dtype dtype = in[0]->dtype;
    if (kiln_dtypes[dtype].lane != dtype || real_rule(function, dtype))
        return compose(function, operation, in);
    return kiln_node_apply(operation, function->op, in[0], function->arity > 1 ? in[1] : NULL,
                           function->arity > 2 ? in[2] : NULL);
}

static __attribute__((noinline)) kiln_array *call_any(const kiln_function *function,
                                                      const kiln_operand *operands)
{
    kiln_node *in[MOST_OPERANDS] = {NULL};
    if (kiln_function_operands(function, operands, in) != KILN_OK)
        return NULL;
    return kiln_result(kiln_function_apply(function, function->name, in));
}

/* Whether the function is one row of the table at this type, which its operands keep. */
KILN_INLINE bool is_one_row(const kiln_function *function, kiln_dtype dtype)
{
    if (KILN_LIKELY(dtype == KILN_F32 || dtype == KILN_F64))
        return !function->floats && function->typing != KILN_TYPING_TRUTH &&
               !(function->refused & KILN_CLASS_FLOAT);
    return kiln_dtype_is(dtype, KILN_CLASS_INTEGER & ~function->refused) && !function->integers &&
           function->typing <= KILN_TYPING_NUMERIC;
}

KILN_INLINE kiln_node *node_of(const kiln_operand *operand)
{
    return operand->kind == KILN_OPERAND_ARRAY ? kiln_handle_value(operand->as.array) : NULL;
}

/* Whether an operand, whose node is given if it has one, leaves the type of `model` as it is. */
KILN_INLINE bool suits(const kiln_operand *operand, const kiln_node *node, const kiln_node *model)
{
    if (node)
        return node->dtype == model->dtype;
    return operand->kind == KILN_OPERAND_REAL ? kiln_dtype_is(model->dtype, KILN_CLASS_FLOAT)
                                              : kiln_operand_is_whole(*operand);
}

/* Most calls have nothing to promote or compose. */
kiln_array *kiln_function_call(const kiln_function *function, const kiln_operand *operands)
{
    bool binary = KILN_LIKELY(function->arity == 2);
    kiln_node *a = node_of(&operands[0]), *b = binary ? node_of(&operands[1]) : NULL, *model = a ? a : b;
    if (KILN_UNLIKELY(!model || function->arity > 2 || !is_one_row(function, model->dtype) ||
                      (binary && !(a ? suits(&operands[1], b, a) : suits(&operands[0], NULL, b)))))
        return call_any(function, operands);
    a = a ? kiln_node_retain(a) : kiln_number_node(function->name, operands[0], model->dtype, model->device);
    if (binary)
        b = b ? kiln_node_retain(b)
              : kiln_number_node(function->name, operands[1], model->dtype, model->device);
    return kiln_result(kiln_node_apply(function->name, function->op, a, b, NULL));
}

kiln_node *kiln_rule_same(kiln_formula *f, kiln_node *const *in)
{
    (void)f;
    return in[0];
}

kiln_node *kiln_rule_and(kiln_formula *f, kiln_node *const *in)
{
    return both(f, in[0], in[1]);
}

kiln_node *kiln_rule_or(kiln_formula *f, kiln_node *const *in)
{
    return either(f, in[0], in[1]);
}
