/* The work of a plugin's optional `factor` slot: one LAPACK routine on each matrix of a batch.
 *
 * Matrices are column-major with no gaps, one after another from the start of their memory. Complex ones that
 * are written have k readable elements after the last. Nothing is empty, and no matrix has 2^31 elements.
 * Here m is `rows`, n is `columns` and k the lesser. */
#ifndef KILN_KERNEL_FACTOR_H
#define KILN_KERNEL_FACTOR_H

#include <kiln/types.h>

typedef enum kiln_factor_routine {
    KILN_GETRF, /* `a` becomes its LU factors, and `values` the k pivots, as i32 from 1 */
    KILN_GETRS, /* from those, `b`, of n by `width`, becomes the solution */
    KILN_POTRF, /* a triangle of `a` becomes its Cholesky factor */
    KILN_TRSM,  /* from a triangle of `a`, `b`, of n by `width`, becomes the solution */
    KILN_GEQRF, /* `a` becomes its packed QR factors, and `values` the k factors of the reflectors */
    KILN_ORGQR, /* from the first `width` reflectors, `a`, with m >= n, becomes orthonormal columns */
    /* With m >= n, `values` become the n real singular values and `a` is spoilt. Unless `width` is 0, `b`
     * becomes u, of m by `width`, which is n or m, and `c` becomes vh. */
    KILN_GESVD,
    /* From a triangle of `a`, `values` become the n real eigenvalues. `a` becomes the vectors, or is spoilt
     * if `width` is 0. */
    KILN_SYEVD,
    KILN_DEVICE_ROUTINES,
    /* Only where there is host memory. The first m rows of `b`, of max(m, n) by `width`, are the right sides,
     * and its first n become the shortest solutions. `a`, and k real `values`, are spoilt. */
    KILN_GELSD = KILN_DEVICE_ROUTINES,
    /* The same by pivoted QR factors, for right sides of moderate size. `info` is 0 if what
     * it left out is both below the cutoff and mere rounding. What it kept may reach below the cutoff. */
    KILN_GELSY,
    KILN_FACTOR_ROUTINES
} kiln_factor_routine;

/* Memory with `pitch` bytes for each matrix of the batch; a pitch of 0 serves all. */
typedef struct kiln_factor_operand {
    void *memory;
    size_t pitch;
} kiln_factor_operand;

typedef struct kiln_factor_job {
    kiln_factor_routine routine;
    kiln_dtype dtype; /* f32, f64, c64 or c128 */
    int64_t batches;
    int rows, columns, width;
    bool upper;   /* which triangle */
    bool unit;    /* TRSM: its diagonal is ones */
    bool adjoint; /* TRSM: with its conjugate transpose */
    /* GETRS and TRSM, only where there is host memory: that operand is row-major instead. */
    bool a_by_rows, b_by_rows;
    kiln_factor_operand a, b, c, values;
    kiln_factor_operand info; /* LAPACK's i32 for each matrix; GETRS and TRSM may leave it as it is */
    void *scratch;            /* of the size that `factor_scratch` gave */
    double cutoff; /* GELSD, GELSY: above 0 and below 1; singular values up to this times the largest count as
                      zero */
} kiln_factor_job;

/* The work of the `copy_small` slot: one matrix, of elements of 4, 8 or 16 bytes, as lines with no gaps. */
typedef enum kiln_line_part { KILN_WHOLE_LINES, KILN_FROM_DIAGONAL, KILN_UP_TO_DIAGONAL } kiln_line_part;
typedef struct kiln_small_copy {
    void *to;
    const void *from;
    int64_t size, lines, length;
    int64_t apart, step; /* in `from`, the elements from one line to the next and within a line */
    kiln_line_part part; /* the rest become zeros */
} kiln_small_copy;

/* The part of matrix `batch`, where memory handles are addresses. NULL for an operand that is not there. */
static inline void *kiln_factor_part(const kiln_factor_operand *operand, int64_t batch)
{
    return operand->memory ? (char *)operand->memory + (size_t)batch * operand->pitch : NULL;
}

/* The routine's name after its type's letter. */
static inline const char *kiln_factor_name(kiln_factor_routine routine, kiln_dtype dtype)
{
    static const char *const names[] = {"getrf", "getrs", "potrf", "trsm",  "geqrf",
                                        "orgqr", "gesvd", "syevd", "gelsd", "gelsy"};
    bool has_parts = dtype == KILN_C64 || dtype == KILN_C128;
    if (has_parts && routine == KILN_ORGQR)
        return "ungqr";
    return has_parts && routine == KILN_SYEVD ? "heevd" : names[routine];
}

#endif
