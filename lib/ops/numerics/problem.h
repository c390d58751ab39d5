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
void kiln_problem_open(kiln_problem *p, const char *operation, const kiln_array *a, const kiln_array *b,
                       unsigned demands);

/* The latest device with `copy_small`, whose library a problem has found to work. */
extern _Atomic(kiln_device *) kiln_factorising_host;

/* Of a problem that is open. */
static inline bool kiln_problem_is_on_host(const kiln_problem *p)
{
    return p->a->node->device->info.host_memory;
}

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

/* The same for a routine to overwrite. */
kiln_array *kiln_problem_identity_operand(const kiln_problem *p, int64_t rows, int64_t columns,
                                          kiln_layout layout);

/* Uninitialised vectors of the problem's least side, one for each matrix. */
kiln_array *kiln_problem_vectors(const kiln_problem *p, kiln_dtype dtype);

/* The words round LAPACK's code in "<operation>: the matrix <before><code><after>". */
typedef struct kiln_complaint {
    const char *before, *after;
} kiln_complaint;

/* A job of kernel/factor.h, which takes its type, its sizes and its memory from arrays that lie as it says.
 * Those that the routine lacks stay NULL. */
typedef struct kiln_task {
    kiln_factor_routine routine;
    int width; /* unless it is that of `b` */
    bool upper, unit, adjoint, a_by_rows, b_by_rows;
    double cutoff;
    const kiln_array *a, *b, *c, *values;
    const kiln_complaint *complaint; /* if set, a code that is not zero is KILN_ERROR_NUMERIC */
    kiln_array **codes;              /* if set, it receives LAPACK's `info`, an i32 for each matrix */
} kiln_task;

/* False on failure, and if an array that the routine needs is NULL. */
bool kiln_problem_run(const kiln_problem *p, const kiln_task *task);

/* Waits for an i32 for each matrix, and complains of the first that is not zero. */
bool kiln_problem_succeeded(const kiln_problem *p, const kiln_array *codes, const kiln_complaint *complaint);

/* factorise.c: packed LU factors, by columns, with their pivots from 1. A zero pivot fails only if there is a
 * complaint. */
typedef struct kiln_lu_parts {
    kiln_array *packed, *pivots;
} kiln_lu_parts;
kiln_lu_parts kiln_problem_lu(const kiln_problem *p, const kiln_complaint *complaint);

/* factorise.c: packed QR factors, by columns. */
kiln_array *kiln_problem_qr(const kiln_problem *p, kiln_array **tau);

/* factorise.c: makes such factors, of matrices that are not wide, their q. */
bool kiln_problem_make_basis(const kiln_problem *p, const kiln_array *packed, const kiln_array *tau);

/* factorise.c: whether `pivots` are integers below `rows`, and no more than that many for each matrix. */
bool kiln_pivots_fit(const char *operation, const kiln_array *pivots, int64_t rows);

/* spectrum.c: the singular values, and the vectors if `vectors`. */
typedef struct kiln_svd_parts {
    kiln_array *u, *s, *vh;
} kiln_svd_parts;
kiln_svd_parts kiln_problem_svd(const kiln_problem *p, bool vectors, kiln_basis basis);

/* spectrum.c: it fails with KILN_ERROR_NUMERIC, and passes NULL on. */
bool kiln_problem_is_finite(const kiln_problem *p, const kiln_array *matrices);
extern const kiln_complaint kiln_unconverged;

/* spectrum.c: replaces the default cutoff by its value. False for NaN, or if the problem is not open. */
bool kiln_problem_settle_cutoff(const kiln_problem *p, double *cutoff);

/* spectrum.c: which singular values exceed `cutoff` times the largest. */
kiln_array *kiln_significant(const kiln_array *s, double cutoff);

#endif
