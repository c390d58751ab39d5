/* Operations on each element, with ArrayFire's promotion and broadcasting: its group "arith". */
#include "convention.h"
#include "spare.h"

typedef kiln_array *unary(kiln_operand x);
typedef kiln_array *binary(kiln_operand a, kiln_operand b);

/* Rules of a binary operation. */
enum {
    STRETCHES = 1,  /* it broadcasts even outside batch mode */
    ARITHMETIC = 2, /* b8 operands are computed as bytes */
    ORDERS = 4,     /* complex operands stand for their magnitudes */
    COMPARES = 8    /* it gives a b8 */
};

typedef struct operation {
    binary *function;
    unsigned rules, types;
    af_err wrong_type;
    /* If real operands of one type, either of which may be a number, take one call of Kiln's: that for
     * floats. */
    binary *on_floats;
    const char *name;
} operation;

static bool holds_operand(kiln_operand x, unsigned types)
{
    return x.kind == KILN_OPERAND_ARRAY && holds(x.as.array, types);
}

static kiln_array *divide(kiln_operand a, kiln_operand b)
{
    return holds_operand(a, EXACT) || holds_operand(b, EXACT) ? kiln_trunc_divide(a, b) : kiln_div(a, b);
}

/* IEEE's remainder, whose quotient is rounded to even. Each step is exact. */
static kiln_array *nearest_remainder(kiln_operand a, kiln_operand b)
{
    if (holds_operand(a, EXACT))
        return kiln_fmod(a, b);
    kiln_array *step = kiln_abs(b), *rest = kiln_fmod(kiln_abs(a), kiln_mul(step, 2));
    kiln_array *once = kiln_sub(rest, step);
    kiln_array *past = kiln_where(kiln_greater_equal(kiln_mul(once, 2), step), kiln_sub(once, step), once);
    rest = kiln_where(kiln_greater(kiln_mul(rest, 2), step), past, rest);
    return kiln_where(kiln_signbit(a), kiln_negative(rest), rest);
}

static kiln_array *lesser(kiln_operand a, kiln_operand b)
{
    return holds_operand(a, COMPLEX) ? kiln_where(kiln_less(kiln_abs(a), kiln_abs(b)), a, b)
                                     : kiln_fmin(a, b);
}

static kiln_array *greater(kiln_operand a, kiln_operand b)
{
    return holds_operand(a, COMPLEX) ? kiln_where(kiln_greater(kiln_abs(a), kiln_abs(b)), a, b)
                                     : kiln_fmax(a, b);
}

static kiln_array *root(kiln_operand degree, kiln_operand x)
{
    if (!holds_operand(x, EXACT))
        return kiln_pow(x, kiln_reciprocal(degree));
    kiln_array *real = kiln_pow(kiln_cast(x, KILN_F64), kiln_reciprocal(kiln_cast(degree, KILN_F64)));
    /* The real root of a perfect power can fall just short of the whole number. */
    kiln_array *nearest = kiln_round(real);
    kiln_array *perfect = kiln_equal(kiln_pow(kiln_cast(nearest, kiln_dtype_of(x.as.array)), degree), x);
    return kiln_cast(kiln_where(perfect, nearest, real), kiln_dtype_of(x.as.array));
}

static kiln_array *make_complex(kiln_operand real, kiln_operand imaginary)
{
    kiln_dtype part = holds_operand(real, TYPE(F64)) ? KILN_F64 : KILN_F32;
    return kiln_complex(kiln_cast(real, part), kiln_cast(imaginary, part));
}

/* Stretches `dims` to take in those of the cell. */
static bool meet(dim_t *dims, const kiln_af_cell *cell, bool stretch)
{
    const dim_t *other = cell->form.dims;
    for (int dim = 0; dim < AF_MAX_DIMS; dim++)
        if (!REQUIRE(dims[dim] == other[dim] || (stretch && (dims[dim] == 1 || other[dim] == 1)), AF_ERR_SIZE,
                     "dimensions %s and %s differ%s", kiln_af_dims_text(shape_from(dims)).text,
                     kiln_af_dims_text(shape_from(other)).text, stretch ? " where neither is 1" : ""))
            return false;
    for (int dim = 0; dim < AF_MAX_DIMS; dim++)
        dims[dim] = dims[dim] == 1 ? other[dim] : dims[dim];
    return true;
}

/* Whether a constant's number is exact, so that it can take a later type with no cast. Bindings make integers
 * as s64, and a cast from that would halve the lanes of a kernel in f32. */
static bool converts_to(const kiln_af_cell *cell, kiln_dtype dtype)
{
    return is_constant(cell) && is_among(dtype, INTEGER | FLOAT) &&
           (cell->form.dtype == dtype ||
            (cell->form.dtype != KILN_F16 && kiln_af_promote(cell->form.dtype, dtype) == dtype));
}

/* What broadcasts to the cell's value, as an array that is ready to meet one of the type `other`. */
static kiln_array *least_beside(kiln_af_cell *cell, kiln_dtype other)
{
    if (!is_constant(cell))
        return narrowest(cell);
    kiln_dtype dtype = other == KILN_C64 ? KILN_F32 : other == KILN_C128 ? KILN_F64 : other;
    dtype = converts_to(cell, dtype) ? dtype : cell->form.dtype;
    kiln_operand number = kiln_af_fitted(cell->number, &dtype);
    return kiln_af_constant_on(cell->form.device, number, dtype, line_along(0, 1));
}

static kiln_array *least_of(kiln_af_cell *cell)
{
    return least_beside(cell, cell->form.dtype);
}

static kiln_array *combine(const operation *how, kiln_array *a, kiln_array *b)
{
    kiln_dtype dtype = kiln_af_promote(kiln_dtype_of(a), kiln_dtype_of(b));
    if (dtype == KILN_BOOL && how->rules & ARITHMETIC)
        a = as_bytes(a), b = as_bytes(b);
    else
        a = as_type(a, dtype), b = as_type(b, dtype);
    if (is_empty(a) && is_empty(b) && !holds(a, how->types))
        return a;
    if (!kiln_af_takes(a, how->types, how->wrong_type))
        return NULL;
    if (how->rules & ORDERS && holds(a, COMPLEX))
        a = kiln_abs(a), b = kiln_abs(b);
    return how->function(KILN_OPERAND(a), KILN_OPERAND(b));
}

static bool give_general(af_array *out, const operation *how, kiln_af_cell *a, kiln_af_cell *b, bool batch)
{
    kiln_af_form form = a->form;
    with_scope();
    if (elements_of(a->form.dims) == 0 && elements_of(b->form.dims) == 0)
        return kiln_af_give(out, combine(how, column_of(value_in(a)), column_of(value_in(b))));
    return meet(form.dims, b, batch || how->rules & STRETCHES) &&
           kiln_af_give_stretched(
               out, combine(how, least_beside(a, b->form.dtype), least_beside(b, a->form.dtype)), form.dims);
}

static bool is_whole(const kiln_af_cell *cell)
{
    return !cell->narrow && !is_constant(cell);
}

static kiln_operand operand_in(kiln_af_cell *cell, kiln_dtype dtype)
{
    if (!is_constant(cell))
        return kiln_operand_array(narrowest(cell));
    return cell->form.dtype == dtype ? cell->number : kiln_af_fitted(cell->number, &dtype);
}

/* Most operands are alike in form, and then this is one call of Kiln's, which needs no scope. */
static bool give_combined(af_array *out, const operation *how, af_array lhs, af_array rhs, bool batch)
{
    kiln_af_cell *a = formed(lhs), *b = formed(rhs);
    if (!a || !b)
        return false;
    const kiln_af_cell *leader = is_whole(a) ? a : b, *other = leader == a ? b : a;
    kiln_af_form form = leader->form;
    kiln_dtype dtype = form.dtype;
    if (!how->on_floats || !is_whole(leader) || !is_among(dtype, INTEGER | FLOAT) ||
        (other->form.dtype != dtype && !converts_to(other, dtype)) || other->form.device != form.device ||
        !same_sizes(other->form.dims, form.dims) || elements_of(form.dims) == 0)
        return give_general(out, how, a, b, batch);
    form.dtype = how->rules & COMPARES ? KILN_BOOL : dtype;
    return kiln_af_give_formed(out, how->function(operand_in(a, dtype), operand_in(b, dtype)), &form);
}

OTHERWISE answer_combined(af_array *out, af_array lhs, af_array rhs, bool batch, const operation *how)
{
    return QUERY_AS(how->name, give_combined(out, how, lhs, rhs, batch));
}

ALWAYS_INLINE af_err answer_binary(af_array *out, af_array lhs, af_array rhs, bool batch,
                                   const operation *how)
{
    if (!LIKELY(how->on_floats && is_handle(lhs) && is_handle(rhs)))
        return answer_combined(out, lhs, rhs, batch, how);
    const kiln_af_cell *a = cell_behind(lhs), *b = cell_behind(rhs);
    kiln_dtype dtype = plain_type(a);
    if (!LIKELY(dtype && plain_type(b) == dtype && a->form.device == b->form.device &&
                same_sizes(a->form.dims, b->form.dims) && !(is_constant(a) && is_constant(b))))
        return answer_combined(out, lhs, rhs, batch, how);
    kiln_array *result = how->on_floats(a->number, b->number);
    return answer_like(out, result, &a->form, how->rules & COMPARES ? KILN_BOOL : a->form.dtype, how->name);
}

#define BINARY(name, ...)                                                                                    \
    static const operation name##_operation = {__VA_ARGS__, "af_" #name};                                    \
    af_err af_##name(af_array *out, af_array lhs, af_array rhs, bool batch)                                  \
    {                                                                                                        \
        return answer_binary(out, lhs, rhs, batch, &name##_operation);                                       \
    }
BINARY(add, kiln_add, STRETCHES | ARITHMETIC, ANY_TYPE, AF_ERR_TYPE, kiln_add)
BINARY(sub, kiln_sub, STRETCHES | ARITHMETIC, ANY_TYPE, AF_ERR_TYPE, kiln_sub)
BINARY(mul, kiln_mul, STRETCHES, ANY_TYPE, AF_ERR_TYPE, kiln_mul)
BINARY(div, divide, STRETCHES | ARITHMETIC, ANY_TYPE, AF_ERR_TYPE, kiln_div)
BINARY(minof, lesser, STRETCHES, ANY_TYPE, AF_ERR_TYPE, kiln_fmin)
BINARY(maxof, greater, STRETCHES, ANY_TYPE, AF_ERR_TYPE, kiln_fmax)
BINARY(mod, kiln_fmod, ARITHMETIC, REAL, AF_ERR_TYPE, kiln_fmod)
BINARY(rem, nearest_remainder, ARITHMETIC, REAL, AF_ERR_TYPE, NULL)
BINARY(root, root, ARITHMETIC, ANY_TYPE, AF_ERR_TYPE, NULL)
BINARY(atan2, kiln_atan2, 0, FLOAT, AF_ERR_NOT_SUPPORTED, NULL)
BINARY(hypot, kiln_hypot, 0, FLOAT, AF_ERR_NOT_SUPPORTED, NULL)
BINARY(cplx2, make_complex, 0, REAL, AF_ERR_ARG, NULL)
BINARY(eq, kiln_equal, COMPARES, ANY_TYPE, AF_ERR_TYPE, kiln_equal)
BINARY(neq, kiln_not_equal, COMPARES, ANY_TYPE, AF_ERR_TYPE, kiln_not_equal)
BINARY(lt, kiln_less, ORDERS | COMPARES, ANY_TYPE, AF_ERR_TYPE, kiln_less)
BINARY(le, kiln_less_equal, ORDERS | COMPARES, ANY_TYPE, AF_ERR_TYPE, kiln_less_equal)
BINARY(gt, kiln_greater, ORDERS | COMPARES, ANY_TYPE, AF_ERR_TYPE, kiln_greater)
BINARY(ge, kiln_greater_equal, ORDERS | COMPARES, ANY_TYPE, AF_ERR_TYPE, kiln_greater_equal)
BINARY(and, kiln_logical_and, 0, ANY_TYPE, AF_ERR_TYPE, NULL)
BINARY(or, kiln_logical_or, 0, ANY_TYPE, AF_ERR_TYPE, NULL)
BINARY(bitand, kiln_bitwise_and, 0, EXACT, AF_ERR_TYPE, NULL)
BINARY(bitor, kiln_bitwise_or, 0, EXACT, AF_ERR_TYPE, NULL)
BINARY(bitxor, kiln_bitwise_xor, 0, EXACT, AF_ERR_TYPE, NULL)
BINARY(bitshiftl, kiln_shift_left, ARITHMETIC, EXACT, AF_ERR_TYPE, NULL)
BINARY(bitshiftr, kiln_shift_right, ARITHMETIC, EXACT, AF_ERR_TYPE, NULL)

/* A constant exponent goes to Kiln as a plain number, for which squares and roots have cheaper forms. */
static bool give_power(af_array *out, kiln_af_cell *base, kiln_af_cell *exponent, bool batch)
{
    static const operation power = {kiln_pow, ARITHMETIC, ANY_TYPE, AF_ERR_TYPE, NULL, NULL};
    if (!base || !exponent)
        return false;
    bool fits = is_among(base->form.dtype, FLOAT)
                    ? is_among(exponent->form.dtype, EXACT | 1U << base->form.dtype)
                    : is_among(base->form.dtype, INTEGER) && exponent->form.dtype == base->form.dtype &&
                          exponent->number.as.integer > 0;
    if (is_constant(exponent) && fits && same_sizes(base->form.dims, exponent->form.dims))
        return kiln_af_give_stretched(out, kiln_pow(least_of(base), exponent->number), base->form.dims);
    return give_general(out, &power, base, exponent, batch);
}

af_err af_pow(af_array *out, af_array lhs, af_array rhs, bool batch)
{
    return CALL(give_power(out, formed(lhs), formed(rhs), batch));
}

static bool give_clamped(af_array *out, kiln_af_cell *x, kiln_af_cell *low, kiln_af_cell *high, bool batch)
{
    if (!x || !low || !high || !kiln_af_same_dims(value_in(low), value_in(high), AF_ERR_SIZE) ||
        !kiln_af_same_type(value_in(low), value_in(high), AF_ERR_DIFF_TYPE))
        return false;
    kiln_af_form form = x->form;
    if (elements_of(form.dims) == 0 && is_empty(value_in(low)))
        return give_general(out, &maxof_operation, x, low, batch);
    if (!meet(form.dims, low, batch))
        return false;
    kiln_array *raised = combine(&maxof_operation, least_of(x), least_beside(low, form.dtype));
    return kiln_af_give_stretched(out, combine(&minof_operation, raised, least_beside(high, form.dtype)),
                                  form.dims);
}

af_err af_clamp(af_array *out, af_array in, af_array low, af_array high, bool batch)
{
    return CALL(give_clamped(out, formed(in), peek(low), peek(high), batch));
}

static kiln_array *round_away(kiln_operand x)
{
    kiln_array *whole = kiln_trunc(x);
    return kiln_where(kiln_greater_equal(kiln_abs(kiln_sub(x, whole)), 0.5), kiln_add(whole, kiln_sign(x)),
                      whole);
}

static kiln_array *sign_bit(kiln_operand x)
{
    return kiln_cast(kiln_signbit(x), kiln_dtype_of(x.as.array));
}

static kiln_array *factorial(kiln_operand x)
{
    return kiln_tgamma(kiln_add(x, 1));
}

static kiln_array *maths(unary *operation, kiln_array *x, unsigned types)
{
    if (!kiln_af_takes(x, types, AF_ERR_ARG))
        return NULL;
    return is_empty(x) ? x : operation(KILN_OPERAND(as_type(x, inexact_type(kiln_dtype_of(x)))));
}

/* The function of a broadcast is the broadcast of the function. */
#define MAP(expression)                                                                                      \
    kiln_af_cell *cell = NULL;                                                                               \
    kiln_array *x = NULL;                                                                                    \
    return CALL((cell = formed(in)) && (x = least_of(cell)) &&                                               \
                kiln_af_give_stretched(out, expression, cell->form.dims))
#define UNARY(name, expression)                                                                              \
    af_err name(af_array *out, af_array in)                                                                  \
    {                                                                                                        \
        MAP(expression);                                                                                     \
    }

static bool give_maths(af_array *out, kiln_af_cell *cell, unary *function, unsigned types)
{
    return cell && with_scope() &&
           kiln_af_give_stretched(out, maths(function, least_of(cell), types), cell->form.dims);
}

OTHERWISE answer_any_maths(af_array *out, af_array in, unary *function, unsigned types, const char *name)
{
    return QUERY_AS(name, give_maths(out, formed(in), function, types));
}

/* Of a float, each of these is one call of Kiln's. */
static af_err answer_maths(af_array *out, af_array in, unary *function, unsigned types, const char *name)
{
    const kiln_af_cell *cell = is_handle(in) ? cell_behind(in) : NULL;
    if (!LIKELY(cell && plain_type(cell) && !is_constant(cell)))
        return answer_any_maths(out, in, function, types, name);
    return answer_like(out, function(cell->number), &cell->form, cell->form.dtype, name);
}

#define MATHS(name, types)                                                                                   \
    af_err af_##name(af_array *out, af_array in)                                                             \
    {                                                                                                        \
        return answer_maths(out, in, kiln_##name, types, __func__);                                          \
    }
MATHS(abs, ANY_TYPE)
MATHS(sqrt, ANY_TYPE)
MATHS(exp, ANY_TYPE)
MATHS(log, ANY_TYPE)
MATHS(sin, ANY_TYPE)
MATHS(cos, ANY_TYPE)
MATHS(tan, ANY_TYPE)
MATHS(asin, ANY_TYPE)
MATHS(acos, ANY_TYPE)
MATHS(atan, ANY_TYPE)
MATHS(sinh, ANY_TYPE)
MATHS(cosh, ANY_TYPE)
MATHS(tanh, ANY_TYPE)
MATHS(asinh, ANY_TYPE)
MATHS(acosh, ANY_TYPE)
MATHS(atanh, ANY_TYPE)
MATHS(rsqrt, REAL)
MATHS(cbrt, REAL)
MATHS(expm1, REAL)
MATHS(log2, REAL)
MATHS(log10, REAL)
MATHS(log1p, REAL)
MATHS(sigmoid, REAL)
MATHS(erf, REAL)
MATHS(erfc, REAL)
MATHS(lgamma, REAL)
MATHS(tgamma, REAL)
MATHS(floor, REAL)
MATHS(ceil, REAL)
MATHS(trunc, REAL)
UNARY(af_round, maths(round_away, x, REAL))
UNARY(af_sign, maths(sign_bit, x, REAL))
UNARY(af_factorial, maths(factorial, x, REAL))
UNARY(af_pow2, holds(x, EXACT) ? as_type(kiln_pow(2, x), kiln_dtype_of(x)) : kiln_exp2(x))
UNARY(af_isnan, kiln_isnan(x))
UNARY(af_isinf, kiln_isinf(x))
UNARY(af_iszero, kiln_logical_not(x))
UNARY(af_not, kiln_logical_not(x))
UNARY(af_bitnot, kiln_bitwise_invert(x))
UNARY(af_real, holds(x, COMPLEX) ? kiln_real(x) : x)
UNARY(af_conjg, holds(x, COMPLEX) ? kiln_conj(x) : x)
UNARY(af_imag, kiln_imag(x))
UNARY(af_arg, holds(x, COMPLEX) ? kiln_angle(x) : kiln_imag(x))
UNARY(af_cplx,
      kiln_af_takes(x, REAL, AF_ERR_ARG) ? kiln_cast(x, holds(x, TYPE(F64)) ? KILN_C128 : KILN_C64) : NULL)

static kiln_array *cast(kiln_array *x, af_dtype type)
{
    if (type == b8 && is_b8(x))
        return x;
    kiln_dtype dtype = kiln_af_type(type);
    if (!REQUIRE(!holds(x, COMPLEX) || !is_among(dtype, FLOAT), AF_ERR_TYPE,
                 "a complex array does not convert to %s; use af_real, af_imag or af_abs",
                 kiln_af_type_name(dtype)))
        return NULL;
    return as_type(holds(x, COMPLEX) && is_among(dtype, INTEGER) ? kiln_abs(x) : x, dtype);
}

af_err af_cast(af_array *out, af_array in, af_dtype type)
{
    MAP(cast(x, type));
}
