/* Products and transposes: ArrayFire's group "blas". */
#include "convention.h"

#include <string.h>

static kiln_array *conjugated(kiln_array *x, bool conjugate)
{
    return conjugate && holds(x, COMPLEX) ? kiln_conj(x) : x;
}

static kiln_array *factor(kiln_array *x, af_mat_prop option)
{
    if (!REQUIRE(option == AF_MAT_NONE || option == AF_MAT_TRANS || option == AF_MAT_CTRANS,
                 AF_ERR_NOT_SUPPORTED, "option %d is not AF_MAT_NONE, AF_MAT_TRANS or AF_MAT_CTRANS",
                 (int)option))
        return NULL;
    return option == AF_MAT_NONE ? x : transposed(conjugated(x, option == AF_MAT_CTRANS));
}

static kiln_array *product(kiln_array *a, kiln_array *b)
{
    if (!kiln_af_same_type(a, b, AF_ERR_DIFF_TYPE) || !kiln_af_takes(a, INEXACT | TYPE(I8), AF_ERR_TYPE) ||
        !REQUIRE(size_of(a, 1) == size_of(b, 0), AF_ERR_SIZE, "matrices %s and %s do not meet", DIMS_TEXT(a),
                 DIMS_TEXT(b)))
        return NULL;
    for (int dim = 2; dim < AF_MAX_DIMS; dim++)
        if (!REQUIRE(size_of(a, dim) == size_of(b, dim) || size_of(a, dim) == 1 || size_of(b, dim) == 1,
                     AF_ERR_BATCH, "the batches of %s and %s differ", DIMS_TEXT(a), DIMS_TEXT(b)))
            return NULL;
    kiln_dtype dtype = inexact_type(kiln_dtype_of(a));
    /* The transpose of a product is the product of the transposes, reversed. */
    return kiln_matmul(as_type(b, dtype), as_type(a, dtype));
}

/* Whether they are two matrices that meet, and that Kiln multiplies as they are. */
static bool is_plain_product(af_array lhs, af_array rhs)
{
    if (!is_handle(lhs) || !is_handle(rhs))
        return false;
    const kiln_af_form *a = &cell_behind(lhs)->form, *b = &cell_behind(rhs)->form;
    return a->dtype == b->dtype && is_among(a->dtype, LAPACK) && a->dims[1] == b->dims[0] &&
           a->dims[2] * a->dims[3] == 1 && b->dims[2] * b->dims[3] == 1;
}

static bool give_plain_product(af_array *out, kiln_af_cell *a, kiln_af_cell *b)
{
    kiln_af_form form = {{a->form.dims[0], b->form.dims[1], 1, 1}, a->form.device, a->form.dtype};
    return kiln_af_give_formed(out, kiln_matmul(value_in(b), value_in(a)), &form) &&
           kiln_af_list_due(*out, NULL);
}

af_err af_matmul(af_array *out, af_array lhs, af_array rhs, af_mat_prop lhs_option, af_mat_prop rhs_option)
{
    if (lhs_option == AF_MAT_NONE && rhs_option == AF_MAT_NONE && is_plain_product(lhs, rhs))
        return QUERY(give_plain_product(out, peek(lhs), peek(rhs)));
    return ANSWER_DUE(out, product(factor(value_of(lhs), lhs_option), factor(value_of(rhs), rhs_option)));
}

/* `x` times the number of its own type at `number`. */
static kiln_array *scaled(kiln_array *x, const void *number)
{
    return kiln_mul(x,
                    kiln_to_device(kiln_from_host(number, kiln_dtype_of(x), KILN_SCALAR), kiln_device_of(x)));
}

/* As in BLAS, a `beta` of zero means that the old output is not read. */
static bool gemm(af_array *out, const void *alpha, kiln_array *ab, const void *beta)
{
    static const char zero[sizeof(af_cdouble)];
    if (!ab || !GIVEN(out) || !GIVEN(alpha) || !GIVEN(beta))
        return false;
    kiln_array *result = scaled(ab, alpha);
    if (*out && memcmp(beta, zero, kiln_dtype_size(kiln_dtype_of(ab))) != 0) {
        kiln_array *old = value_of(*out);
        if (!kiln_af_same_type(old, ab, AF_ERR_TYPE) || !kiln_af_same_dims(old, ab, AF_ERR_SIZE))
            return false;
        result = kiln_add(result, scaled(old, beta));
    }
    return kiln_af_fill(out, result);
}

af_err af_gemm(af_array *out, af_mat_prop lhs_option, af_mat_prop rhs_option, const void *alpha, af_array lhs,
               af_array rhs, const void *beta)
{
    return CALL(gemm(out, alpha,
                     product(factor(value_of(lhs), lhs_option), factor(value_of(rhs), rhs_option)), beta));
}

static kiln_array *dot_factor(kiln_array *x, af_mat_prop option)
{
    bool valid =
        REQUIRE(option == AF_MAT_NONE || option == AF_MAT_CONJ, AF_ERR_NOT_SUPPORTED,
                "option %d is not AF_MAT_NONE or AF_MAT_CONJ", (int)option) &&
        kiln_af_takes(x, INEXACT, AF_ERR_TYPE) &&
        REQUIRE(kiln_af_rank(x) <= 1, AF_ERR_BATCH, "dimensions %s are not a column's", DIMS_TEXT(x));
    return valid ? conjugated(x, option == AF_MAT_CONJ) : NULL;
}

static kiln_array *dot(kiln_array *a, kiln_array *b)
{
    if (!kiln_af_same_dims(a, b, AF_ERR_SIZE) || !kiln_af_same_type(a, b, AF_ERR_DIFF_TYPE))
        return NULL;
    return column_of(kiln_dot(kiln_flatten(a), kiln_flatten(b)));
}

af_err af_dot(af_array *out, af_array lhs, af_array rhs, af_mat_prop lhs_option, af_mat_prop rhs_option)
{
    return ANSWER_DUE(
        out, is_empty(value_of(lhs)) && is_empty(value_of(rhs))
                 ? value_of(lhs)
                 : dot(dot_factor(value_of(lhs), lhs_option), dot_factor(value_of(rhs), rhs_option)));
}

af_err af_dot_all(double *real, double *imaginary, af_array lhs, af_array rhs, af_mat_prop lhs_option,
                  af_mat_prop rhs_option)
{
    double unwanted = 0;
    return CALL(
        kiln_af_read(real, imaginary ? imaginary : &unwanted,
                     dot(dot_factor(value_of(lhs), lhs_option), dot_factor(value_of(rhs), rhs_option))));
}

af_err af_transpose(af_array *out, af_array in, bool conjugate)
{
    return ANSWER(out, transposed(conjugated(value_of(in), conjugate)));
}

static bool transpose_in_place(kiln_af_cell *cell, bool conjugate)
{
    kiln_array *turned = cell ? transposed(conjugated(cell->value, conjugate)) : NULL;
    return turned && kiln_af_same_dims(cell->value, turned, AF_ERR_SIZE) && kiln_af_write(cell, turned);
}

af_err af_transpose_inplace(af_array in, bool conjugate)
{
    return CALL(transpose_in_place(cell_of(in), conjugate));
}
