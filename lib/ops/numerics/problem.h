/* A linear algebra call in progress: its checked operands, on the device that factorises for them, and the
 * way from there to a plugin's `factor` slot and back. */
#ifndef KILN_OPS_NUMERICS_PROBLEM_H
#define KILN_OPS_NUMERICS_PROBLEM_H

#include "kernel/factor.h"
#include "ops/numerics/matrices.h"

/* What a call asks of its operands. */
enum { KILN_ANY_MATRIX = 0, KILN_SQUARE = 1, KILN_WITH_RIGHT_SIDE = 2 };

typedef struct kiln_problem {
    const char *operation;
    kiln_scope *scope;
    kiln_device *home; /* of the operands, and of the results */
    kiln_dtype dtype;
    const kiln_array *a; /* NULL if the problem could not be opened */
    /* A matrix for each of `a`. The right sides that share one stand side by side. */
    const kiln_array *b;
    const kiln_array *given_b; /* as matrices, with every batch axis of the solution */
    bool b_is_vector;
    kiln_shape batch; /* of `a` */
    int64_t rows, columns, least;
} kiln_problem;

/* Opens a scope and checks the operands. Whatever comes of it, end with one of the two functions below. */
kiln_problem kiln_problem_open(const char *operation, const kiln_array *a, const kiln_array *b,
                               unsigned demands);

/* A result, and where it goes; a NULL place means that it is not wanted. */
typedef struct kiln_outcome {
    kiln_array *value;
    kiln_array **place;
} kiln_outcome;

/* Brings the wanted results home, and closes the scope. If one is NULL, all places receive NULL. */
kiln_status kiln_problem_close(kiln_problem *p, size_t count, const kiln_outcome *outcomes);

/* The same for a result that is returned, and a second one that may be wanted. */
kiln_array *kiln_problem_return(kiln_problem *p, kiln_array *result, kiln_array *second, kiln_array **place);

/* The same for a solution, which has the batch and the columns of `b`. */
kiln_array *kiln_problem_return_solution(kiln_problem *p, kiln_array *x);

/* Identity matrices of the problem's batch and type. */
kiln_array *kiln_problem_identity(const kiln_problem *p, int64_t rows, int64_t columns);

/* The same, square, for a routine to overwrite. */
kiln_array *kiln_problem_identity_operand(const kiln_problem *p);

/* An uninitialised array for a routine to fill. */
kiln_array *kiln_problem_allocate(const kiln_problem *p, kiln_dtype dtype, kiln_shape shape);

/* The arrays of kernel/factor.h, from kiln_column_major or the function above. Those that the routine lacks
 * stay NULL. */
typedef struct kiln_factor_arrays {
    const kiln_array *a, *b, *c, *values;
} kiln_factor_arrays;

/* Runs the routine, taking the job's type, sizes and memory from the arrays. Returns LAPACK's `info` for each
 * matrix; NULL if an array that the routine needs is. */
kiln_array *kiln_problem_run(const kiln_problem *p, kiln_factor_job job, kiln_factor_arrays arrays);

/* Waits for `info`, an i32 for each matrix, and fails with KILN_ERROR_NUMERIC at the first that is not zero:
 * "<operation>: the matrix <before><info><after>". */
bool kiln_problem_succeeded(const kiln_problem *p, const kiln_array *info, const char *before,
                            const char *after);

/* factorise.c: packed LU factors, column-major, with their pivots from 1 and their `info`. */
typedef struct kiln_lu_parts {
    kiln_array *packed, *pivots, *info;
} kiln_lu_parts;
kiln_lu_parts kiln_problem_lu(const kiln_problem *p);

/* factorise.c: packed QR factors, column-major. */
kiln_array *kiln_problem_qr(const kiln_problem *p, kiln_array **tau);

/* factorise.c: whether `pivots` are integers below `rows`, and no more than that many for each matrix. */
bool kiln_pivots_fit(const char *operation, const kiln_array *pivots, int64_t rows);

/* spectrum.c: the singular values, and the vectors if `vectors`. */
typedef struct kiln_svd_parts {
    kiln_array *u, *s, *vh;
} kiln_svd_parts;
kiln_svd_parts kiln_problem_svd(const kiln_problem *p, bool vectors, kiln_basis basis);

/* spectrum.c: they fail with KILN_ERROR_NUMERIC, and pass NULL on. */
bool kiln_problem_is_finite(const kiln_problem *p, const kiln_array *matrices);
bool kiln_problem_converged(const kiln_problem *p, const kiln_array *info);

/* spectrum.c: replaces the default cutoff by its value. False for NaN, or if the problem is not open. */
bool kiln_problem_settle_cutoff(const kiln_problem *p, double *cutoff);

/* spectrum.c: which singular values exceed `cutoff` times the largest. */
kiln_array *kiln_significant(const kiln_array *s, double cutoff);

#endif
