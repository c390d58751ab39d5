/* LU, QR and Cholesky factors, and determinants. */
#include "ops/numerics/lone.h"
#include "ops/numerics/pieces.h"
#include "ops/numerics/problem.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

kiln_lu_parts kiln_problem_lu(const kiln_problem *p, const kiln_complaint *complaint)
{
    kiln_lu_parts lu = {kiln_copy_of(p->a, KILN_BY_COLUMNS), kiln_problem_vectors(p, KILN_I32)};
    kiln_task task = {KILN_GETRF, .a = lu.packed, .values = lu.pivots, .complaint = complaint};
    return kiln_problem_run(p, &task) ? lu : (kiln_lu_parts){0};
}

static inline void count_from_zero(int32_t *rows, int64_t count)
{
    enum { LANES = 4 }; /* which the compiler makes one vector */
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            rows[i + lane]--;
    for (; i < count; i++)
        rows[i]--;
}

/* It may change the pivots where they are. */
static kiln_array *counted_from_zero(const kiln_problem *p, kiln_array *pivots)
{
    const kiln_node *node = kiln_handle_peek(p->operation, pivots);
    int32_t *rows = kiln_host_elements(node);
    if (!rows)
        return kiln_sub(pivots, 1);
    count_from_zero(rows, node->count);
    return pivots;
}

static __attribute__((noinline)) kiln_array *lu_factor(const kiln_array *a, kiln_array **pivots)
{
    kiln_problem p;
    kiln_problem_open(&p, "lu_factor", a, NULL, KILN_ANY_MATRIX);
    kiln_lu_parts lu = kiln_problem_lu(&p, NULL);
    return kiln_problem_return(&p, lu.packed, counted_from_zero(&p, lu.pivots), pivots);
}

kiln_array *kiln_lu_factor(const kiln_array *a, kiln_array **pivots)
{
    kiln_array *factors;
    if (!pivots || !kiln_lone_lu(a, &factors, pivots))
        return lu_factor(a, pivots);
    if (factors)
        count_from_zero((*pivots)->node->storage.buffer->memory, (*pivots)->node->count);
    return factors;
}

kiln_status kiln_lu(const kiln_array *a, kiln_array **lower, kiln_array **upper, kiln_array **permutation)
{
    kiln_problem p;
    kiln_problem_open(&p, "lu", a, NULL, KILN_ANY_MATRIX);
    kiln_lu_parts lu = kiln_problem_lu(&p, NULL);
    kiln_array *below = kiln_tril(kiln_range_along(lu.packed, -1, 0, p.least), -1);
    const kiln_outcome outcomes[] = {
        {kiln_add(below, kiln_problem_identity(&p, p.rows, p.least)), lower},
        {kiln_triu(kiln_range_along(lu.packed, -2, 0, p.least), 0), upper},
        {permutation ? kiln_lu_permutation(counted_from_zero(&p, lu.pivots), p.rows) : NULL, permutation}};
    return kiln_problem_close(&p, 3, outcomes);
}

/* The pivots in host memory, from malloc, once they are known to fit. */
static int64_t *checked_pivots(const char *operation, const kiln_array *pivots, int64_t rows)
{
    const kiln_node *node = kiln_handle_peek(operation, pivots);
    if (!node || kiln_dtype_require(operation, node->dtype, KILN_CLASS_INTEGER) != KILN_OK)
        return NULL;
    if (node->shape.rank == 0 || rows < kiln_length(pivots, -1) || rows > INT32_MAX)
        return KILN_REFUSE(KILN_ERROR_SHAPE,
                           "%s: pivots of shape %s do not belong to matrices of %" PRId64 " rows", operation,
                           kiln_shape_text(&node->shape).text, rows);
    kiln_array *wide = kiln_cast(pivots, KILN_I64);
    int64_t *values = kiln_download(wide);
    kiln_release(wide);
    for (int64_t i = 0; values && i < node->count; i++)
        if (values[i] < 0 || values[i] >= rows) {
            kiln_fail(KILN_ERROR_INDEX,
                      "%s: pivot %" PRId64 " is not one of %" PRId64 " rows, which count from 0", operation,
                      values[i], rows);
            free(values);
            return NULL;
        }
    return values;
}

bool kiln_pivots_fit(const char *operation, const kiln_array *pivots, int64_t rows)
{
    int64_t *values = checked_pivots(operation, pivots, rows);
    bool fit = values != NULL;
    free(values);
    return fit;
}

static void exchange_rows(int32_t *order, int64_t rows, const int64_t *pivots, int64_t count)
{
    for (int64_t i = 0; i < rows; i++)
        order[i] = (int32_t)i;
    for (int64_t i = 0; i < count; i++) {
        int32_t displaced = order[i];
        order[i] = order[pivots[i]];
        order[pivots[i]] = displaced;
    }
}

kiln_array *kiln_lu_permutation(const kiln_array *pivots, int64_t rows)
{
    int64_t *values = checked_pivots("lu_permutation", pivots, rows);
    if (!values)
        return NULL;
    kiln_shape batch = kiln_shape_leading(kiln_shape_of(pivots), 1);
    int64_t batches = kiln_shape_count(&batch), count = kiln_length(pivots, -1);
    int32_t *order = calloc((size_t)batches + 1, (size_t)rows * sizeof *order + 1);
    for (int64_t i = 0; order && i < batches; i++)
        exchange_rows(order + i * rows, rows, values + i * count, count);
    if (!order)
        kiln_fail_memory();
    kiln_array *result =
        order ? kiln_upload_beside(pivots, order, KILN_I32, kiln_shape_with(batch, rows)) : NULL;
    free(order);
    free(values);
    return result;
}

/* The diagonal of u, negated where rows were exchanged: its product is the determinant. */
static kiln_array *signed_diagonal(const kiln_lu_parts *lu)
{
    kiln_array *diagonal = kiln_diagonal(lu->packed, 0);
    kiln_array *stayed = kiln_equal(lu->pivots, kiln_add(kiln_positions_along(lu->pivots, -1), 1));
    return kiln_where(stayed, diagonal, kiln_negative(diagonal));
}

kiln_array *kiln_slogdet(const kiln_array *a, kiln_array **sign)
{
    kiln_problem p;
    kiln_problem_open(&p, "slogdet", a, NULL, KILN_SQUARE);
    kiln_lu_parts lu = kiln_problem_lu(&p, NULL);
    kiln_array *diagonal = kiln_stored(signed_diagonal(&lu));
    return kiln_problem_return(&p, kiln_sum(kiln_log(kiln_abs(diagonal)), KILN_AXIS(-1)),
                               kiln_prod(kiln_sign(diagonal), KILN_AXIS(-1)), sign);
}

/* Brings a number to a size from which no product leaves the range, and counts the powers of two that it
 * took. */
static double complex moderated(double complex z, int64_t *exponent)
{
    double size = fabs(creal(z)) > fabs(cimag(z)) ? fabs(creal(z)) : fabs(cimag(z));
    if ((size > 0x1p-500 && size < 0x1p500) || !isfinite(size))
        return z;
    int shift = 0;
    (void)frexp(size, &shift);
    *exponent += shift;
    return __builtin_complex(ldexp(creal(z), -shift), ldexp(cimag(z), -shift));
}

/* Factors in host memory, `step` elements apart. Each is negated unless its pivot is its own row. */
typedef struct factors {
    const void *elements;
    const int32_t *pivots; /* NULL if the signs are in already */
    int64_t step;
} factors;

/* A plain product can leave the type's range on the way to a result within it. */
static void multiply_out(const kiln_problem *p, const factors *given, int64_t matrix, double *result)
{
    int parts = kiln_dtype_parts(p->dtype);
    int64_t exponent = 0, place = matrix * p->rows * (given->pivots ? p->rows : 1) * parts;
    double complex product = 1;
    for (int64_t i = 0; i < p->rows; i++, place += given->step * parts) {
        double complex z =
            __builtin_complex(kiln_real_at(given->elements, p->dtype, place),
                              parts == 2 ? kiln_real_at(given->elements, p->dtype, place + 1) : 0.);
        z = moderated(given->pivots && given->pivots[matrix * p->rows + i] != i + 1 ? -z : z, &exponent);
        product = moderated(parts == 2 ? product * z : creal(product) * creal(z), &exponent);
    }
    for (int part = 0; part < parts; part++) {
        double value = part ? cimag(product) : creal(product);
        result[matrix * parts + part] = exponent ? scalbln(value, exponent) : value;
    }
}

kiln_array *kiln_det(const kiln_array *a)
{
    kiln_problem p;
    kiln_problem_open(&p, "det", a, NULL, KILN_SQUARE);
    kiln_lu_parts lu = kiln_problem_lu(&p, NULL);
    factors given = {kiln_host_elements(kiln_handle_peek(p.operation, lu.packed)),
                     kiln_host_elements(kiln_handle_peek(p.operation, lu.pivots)), p.rows + 1};
    void *fetched = given.elements ? NULL : kiln_download(signed_diagonal(&lu));
    if (fetched)
        given = (factors){fetched, NULL, 1};
    kiln_dtype wide = kiln_promote(p.dtype, KILN_F64);
    int64_t count = kiln_shape_count(&p.batch);
    double *products = given.elements ? malloc(((size_t)count + 1) * kiln_dtype_size(wide)) : NULL;
    if (given.elements && !products)
        kiln_fail_memory();
    for (int64_t i = 0; products && i < count; i++)
        multiply_out(&p, &given, i, products);
    kiln_array *result = products ? kiln_upload_beside(p.a, products, wide, p.batch) : NULL;
    free(products);
    free(fetched);
    return kiln_problem_return(&p, kiln_cast(result, p.dtype), NULL, NULL);
}

kiln_array *kiln_problem_qr(const kiln_problem *p, kiln_array **tau)
{
    kiln_array *packed = kiln_copy_of(p->a, KILN_BY_COLUMNS);
    *tau = kiln_problem_vectors(p, p->dtype);
    return kiln_problem_run(p, &(kiln_task){KILN_GEQRF, .a = packed, .values = *tau}) ? packed : NULL;
}

kiln_array *kiln_qr_factor(const kiln_array *a, kiln_array **tau)
{
    kiln_problem p;
    kiln_problem_open(&p, "qr_factor", a, NULL, KILN_ANY_MATRIX);
    kiln_array *factors, *packed = kiln_problem_qr(&p, &factors);
    return kiln_problem_return(&p, packed, factors, tau);
}

bool kiln_problem_make_basis(const kiln_problem *p, const kiln_array *packed, const kiln_array *tau)
{
    return kiln_problem_run(p, &(kiln_task){KILN_ORGQR, (int)p->least, .a = packed, .values = tau});
}

/* A copy of the first `width` columns of the factors, or more, to become q; or q itself if it takes no
 * reflector. */
static kiln_array *room_for_basis(const kiln_problem *p, const kiln_array *packed, int64_t width)
{
    if (packed && p->least == 0)
        return kiln_problem_identity(p, p->rows, width);
    return kiln_copy_of(width == p->columns ? packed : kiln_range_along(packed, -1, 0, width),
                        KILN_BY_COLUMNS);
}

/* The caller's factors of the reflectors, where the routine can read them. */
static const kiln_array *readable_tau(const kiln_problem *p, const kiln_array *tau)
{
    const kiln_node *node = p->a ? kiln_handle_peek(p->operation, tau) : NULL;
    if (!node)
        return NULL;
    kiln_shape wanted = kiln_shape_with(p->batch, p->least);
    if (!kiln_shape_equal(&node->shape, &wanted))
        return KILN_REFUSE(KILN_ERROR_SHAPE, "%s: the factors need a tau of shape %s; found %s", p->operation,
                           kiln_shape_text(&wanted).text, kiln_shape_text(&node->shape).text);
    if (node->dtype != p->dtype)
        return KILN_REFUSE(KILN_ERROR_TYPE, "%s: the factors need a tau of type %s; found %s", p->operation,
                           kiln_dtype_name(p->dtype), kiln_dtype_name(node->dtype));
    if (node->device == p->a->node->device && kiln_problem_is_on_host(p) && kiln_node_is_contiguous(node))
        return tau;
    kiln_array *copy = kiln_problem_vectors(p, p->dtype);
    return kiln_fill(copy, kiln_to_device(tau, kiln_device_of(p->a))) == KILN_OK ? copy : NULL;
}

kiln_array *kiln_qr_basis(const kiln_array *factors, const kiln_array *tau, kiln_basis basis)
{
    bool known = kiln_is_choice("qr_basis", "kiln_basis", basis, KILN_FULL);
    kiln_problem p;
    kiln_problem_open(&p, "qr_basis", known ? factors : NULL, NULL, KILN_ANY_MATRIX);
    tau = readable_tau(&p, tau);
    kiln_array *q = tau ? room_for_basis(&p, p.a, basis == KILN_FULL ? p.rows : p.least) : NULL;
    return kiln_problem_return(&p, p.least == 0 || kiln_problem_make_basis(&p, q, tau) ? q : NULL, NULL,
                               NULL);
}

kiln_status kiln_qr(const kiln_array *a, kiln_basis basis, kiln_array **q, kiln_array **r)
{
    bool known = kiln_is_choice("qr", "kiln_basis", basis, KILN_FULL);
    kiln_problem p;
    kiln_problem_open(&p, "qr", known ? a : NULL, NULL, KILN_ANY_MATRIX);
    int64_t width = basis == KILN_FULL ? p.rows : p.least;
    kiln_array *tau, *packed = kiln_problem_qr(&p, &tau), *columns = packed;
    kiln_array *upper = width < p.rows ? kiln_range_along(packed, -2, 0, width) : packed;
    /* The factors become q or r where they are, whichever has their shape. */
    if (q && width != p.columns)
        columns = room_for_basis(&p, packed, width);
    if (r && q && p.least && width < p.columns)
        upper = kiln_fill(kiln_range_along(packed, -1, 0, width), kiln_triu(columns, 0)) == KILN_OK ? packed
                                                                                                    : NULL;
    else if (r)
        upper = q ? kiln_copy_of_triangle(upper, KILN_UPPER) : kiln_triangle_of(upper, KILN_UPPER);
    if (q && upper && p.least && !kiln_problem_make_basis(&p, columns, tau))
        columns = NULL;
    return kiln_problem_close(&p, 2, (const kiln_outcome[]){{upper ? columns : NULL, q}, {upper, r}});
}

static kiln_array *cholesky(const kiln_array *a, kiln_triangle triangle, bool strict,
                            kiln_array **failing_minor)
{
    static const kiln_complaint indefinite = {"is not positive definite: its leading minor of order ",
                                              " is not positive"};
    bool known = kiln_is_choice("cholesky", "kiln_triangle", triangle, KILN_UPPER);
    kiln_problem p;
    kiln_problem_open(&p, "cholesky", known ? a : NULL, NULL, KILN_SQUARE);
    /* Zeros go in with the copy, and LAPACK leaves them alone; cuSOLVER does not promise to. */
    kiln_array *codes = NULL, *factor = kiln_copy_of_triangle(p.a, triangle);
    kiln_task task = {KILN_POTRF, .upper = triangle == KILN_UPPER, .a = factor,
                      .complaint = strict ? &indefinite : NULL, .codes = failing_minor ? &codes : NULL};
    if (!kiln_problem_run(&p, &task))
        factor = NULL;
    else if (!kiln_problem_is_on_host(&p))
        factor = kiln_triangle_of(factor, triangle);
    return kiln_problem_return(&p, factor, codes, failing_minor);
}

kiln_array *kiln_cholesky(const kiln_array *a, kiln_triangle triangle)
{
    kiln_array *factor;
    return kiln_lone_cholesky(a, triangle, &factor) ? factor : cholesky(a, triangle, true, NULL);
}

kiln_array *kiln_cholesky_attempt(const kiln_array *a, kiln_triangle triangle, kiln_array **failing_minor)
{
    return cholesky(a, triangle, false, failing_minor);
}
