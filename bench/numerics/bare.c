/* The libraries behind Kiln's calls, with nothing round them: OpenBLAS on its own threads, and pocketfft. The
 * factorisations are of one matrix that is not wide, and the spectra are in f64. */
#include "bare_fft.h"
#include "calls.h"

#include <string.h>

/* Fortran takes every argument by address, and then the length of each letter. */
typedef void routine();
extern routine dgesdd_, dsyevd_, dgelsd_;
#define LETTER ((size_t)1)

/* A routine in each type. */
#define DECLARE(real, complex)                                                                               \
    extern routine s##real##_, d##real##_, c##complex##_, z##complex##_;                                     \
    static routine *const real[] = {[KILN_F32] = s##real##_,                                                 \
                                    [KILN_F64] = d##real##_,                                                 \
                                    [KILN_C64] = c##complex##_,                                              \
                                    [KILN_C128] = z##complex##_}
DECLARE(getrf, getrf);
DECLARE(gesv, gesv);
DECLARE(potrf, potrf);
DECLARE(geqrf, geqrf);
DECLARE(orgqr, ungqr);
DECLARE(trsm, trsm);
DECLARE(trsv, trsv);
DECLARE(gemm, gemm);
DECLARE(gemv, gemv);

#define M (&p->rows)
#define N (&p->columns)
#define WORK p->spare[3], &p->spare_size
#define INFO (&(int){0})
#define STEP (&(int){1})

static const double ZERO[2];

static const void *one(const bare_problem *p)
{
    static const float single[2] = {1};
    static const double twice[2] = {1};
    return p->dtype == KILN_F32 || p->dtype == KILN_C64 ? (const void *)single : twice;
}

/* The operands are row-major, so to Fortran this is the product of their transposes. */
static void matmul(const bare_problem *p)
{
    if (p->width == 1)
        gemv[p->dtype]("T", N, M, one(p), p->in[0], N, p->in[1], STEP, ZERO, p->result, STEP, LETTER);
    else if (p->rows == 1)
        gemv[p->dtype]("N", &p->width, N, one(p), p->in[1], &p->width, p->in[0], STEP, ZERO, p->result, STEP,
                       LETTER);
    else
        gemm[p->dtype]("N", "N", &p->width, M, N, one(p), p->in[1], &p->width, p->in[0], N, ZERO, p->result,
                       &p->width, LETTER, LETTER);
}

static void *matrix_in(const bare_problem *p, void *place)
{
    return memcpy(place, p->in[0], p->size * (size_t)p->rows * (size_t)p->columns);
}

static void *right_side(const bare_problem *p)
{
    return memcpy(p->result, p->in[1], p->size * (size_t)p->rows * (size_t)p->width);
}

static void lu_factor(const bare_problem *p)
{
    getrf[p->dtype](M, N, matrix_in(p, p->result), M, p->spare[0], INFO);
}

static void qr(const bare_problem *p)
{
    geqrf[p->dtype](M, N, matrix_in(p, p->result), M, p->spare[0], WORK, INFO);
    for (size_t column = 0; column < (size_t)p->columns; column++)
        memcpy((char *)p->spare[1] + column * (size_t)p->columns * p->size,
               (char *)p->result + column * (size_t)p->rows * p->size, p->size * (column + 1));
    orgqr[p->dtype](M, N, N, p->result, M, p->spare[0], WORK, INFO);
}

static void cholesky(const bare_problem *p)
{
    potrf[p->dtype]("L", N, matrix_in(p, p->result), N, INFO, LETTER);
}

static void singular(const bare_problem *p, const char *vectors)
{
    double *u = p->spare[1], *vh = u + (ptrdiff_t)p->rows * p->columns;
    dgesdd_(vectors, M, N, matrix_in(p, p->spare[0]), M, p->result, u, M, vh, N, WORK, p->spare[2], INFO,
            LETTER);
}

static void svd(const bare_problem *p)
{
    singular(p, "S");
}

static void svdvals(const bare_problem *p)
{
    singular(p, "N");
}

static void eigen(const bare_problem *p, const char *vectors)
{
    dsyevd_(vectors, "L", N, matrix_in(p, p->spare[0]), N, p->result, WORK, p->spare[1], &p->spare_size, INFO,
            LETTER, LETTER);
}

static void eigh(const bare_problem *p)
{
    eigen(p, "V");
}

static void eigvalsh(const bare_problem *p)
{
    eigen(p, "N");
}

static void solve(const bare_problem *p)
{
    gesv[p->dtype](N, &p->width, matrix_in(p, p->spare[0]), N, p->spare[1], right_side(p), N, INFO);
}

static void solve_triangular(const bare_problem *p)
{
    if (p->width == 1)
        trsv[p->dtype]("L", "N", "N", N, p->in[0], N, right_side(p), STEP, LETTER, LETTER, LETTER);
    else
        trsm[p->dtype]("L", "L", "N", "N", N, &p->width, one(p), p->in[0], N, right_side(p), N, LETTER,
                       LETTER, LETTER, LETTER);
}

static void lstsq(const bare_problem *p)
{
    dgelsd_(M, N, &p->width, matrix_in(p, p->spare[0]), M, right_side(p), M, p->spare[1], &(double){-1},
            &(int){0}, WORK, p->spare[2], INFO);
}

static void inverse(const bare_problem *p)
{
    size_t side = (size_t)p->rows;
    char *x = memset(p->result, 0, p->size * side * side);
    for (size_t i = 0; i < side; i++)
        if (p->dtype == KILN_F32 || p->dtype == KILN_C64)
            *(float *)(void *)(x + i * (side + 1) * p->size) = 1;
        else
            *(double *)(void *)(x + i * (side + 1) * p->size) = 1;
    gesv[p->dtype](N, N, matrix_in(p, p->spare[0]), N, p->spare[1], x, N, INFO);
}

static void fft(const bare_problem *p)
{
    bare_fft(p->in[0], p->result, p->rows, p->columns, 1, p->dtype == KILN_F32);
}

static void fft2(const bare_problem *p)
{
    bare_fft(p->in[0], p->result, p->rows, p->columns, 2, p->dtype == KILN_F32);
}

#define LAPACK(id)                                                                                           \
    {                                                                                                        \
#id, id, true                                                                                        \
    }

const bare_call bare_calls[] = {{"matmul", matmul, false},
                                {"fft", fft, false},
                                {"rfft", fft, false},
                                {"fft2", fft2, false},
                                {"rfft2", fft2, false},
                                LAPACK(lu_factor),
                                LAPACK(qr),
                                {"qr_tall", qr, true},
                                LAPACK(cholesky),
                                LAPACK(svd),
                                LAPACK(svdvals),
                                LAPACK(eigh),
                                LAPACK(eigvalsh),
                                LAPACK(solve),
                                LAPACK(solve_triangular),
                                LAPACK(lstsq),
                                {"lstsq_tall", lstsq, true},
                                LAPACK(inverse),
                                {0}};
