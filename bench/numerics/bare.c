/* The libraries behind Kiln's calls, with nothing round them: OpenBLAS on its own threads, and pocketfft. The
 * factorisations are in f64, of one matrix that is not wide. */
#include "bare_fft.h"
#include "calls.h"

#include <string.h>

/* Fortran takes every argument by address, and then the length of each letter. */
typedef void routine();
extern routine dgetrf_, dgesv_, dpotrf_, dgeqrf_, dorgqr_, dgesdd_, dsyevd_, dtrsm_, dgelsd_;
#define LETTER ((size_t)1)

enum { ROW_MAJOR = 101, PLAIN = 111 };
void cblas_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *,
                 int);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double,
                 double *, int);

#define M (&p->rows)
#define N (&p->columns)
#define WORK p->spare[3], &p->spare_size
#define INFO (&(int){0})

static void matmul(const bare_problem *p)
{
    int m = p->rows, k = p->columns, n = p->width;
    for (ptrdiff_t i = 0; i < p->batch; i++)
        if (p->dtype == KILN_F32)
            cblas_sgemm(ROW_MAJOR, PLAIN, PLAIN, m, n, k, 1, (const float *)p->in[0] + i * m * k, k,
                        (const float *)p->in[1] + i * k * n, n, 0, (float *)p->result + i * m * n, n);
        else
            cblas_dgemm(ROW_MAJOR, PLAIN, PLAIN, m, n, k, 1, (const double *)p->in[0] + i * m * k, k,
                        (const double *)p->in[1] + i * k * n, n, 0, (double *)p->result + i * m * n, n);
}

static void *matrix_in(const bare_problem *p, void *place)
{
    return memcpy(place, p->in[0], sizeof(double) * (size_t)p->rows * (size_t)p->columns);
}

static void *right_side(const bare_problem *p)
{
    return memcpy(p->result, p->in[1], sizeof(double) * (size_t)p->rows * (size_t)p->width);
}

static void lu_factor(const bare_problem *p)
{
    dgetrf_(M, N, matrix_in(p, p->result), M, p->spare[0], INFO);
}

static void qr(const bare_problem *p)
{
    dgeqrf_(M, N, matrix_in(p, p->result), M, p->spare[0], WORK, INFO);
    for (ptrdiff_t column = 0; column < p->columns; column++)
        memcpy(p->spare[1] + column * p->columns, (double *)p->result + column * p->rows,
               sizeof(double) * (size_t)(column + 1));
    dorgqr_(M, N, N, p->result, M, p->spare[0], WORK, INFO);
}

static void cholesky(const bare_problem *p)
{
    dpotrf_("L", N, matrix_in(p, p->result), N, INFO, LETTER);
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
    dgesv_(N, &p->width, matrix_in(p, p->spare[0]), N, p->spare[1], right_side(p), N, INFO);
}

static void solve_triangular(const bare_problem *p)
{
    dtrsm_("L", "L", "N", "N", N, &p->width, &(double){1}, p->in[0], N, right_side(p), N, LETTER, LETTER,
           LETTER, LETTER);
}

static void lstsq(const bare_problem *p)
{
    dgelsd_(M, N, &p->width, matrix_in(p, p->spare[0]), M, right_side(p), M, p->spare[1], &(double){-1},
            &(int){0}, WORK, p->spare[2], INFO);
}

static void inverse(const bare_problem *p)
{
    double *x = memset(p->result, 0, sizeof(double) * (size_t)p->rows * (size_t)p->rows);
    for (ptrdiff_t i = 0; i < p->rows; i++)
        x[i * p->rows + i] = 1;
    dgesv_(N, N, matrix_in(p, p->spare[0]), N, p->spare[1], x, N, INFO);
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
                                LAPACK(cholesky),
                                LAPACK(svd),
                                LAPACK(svdvals),
                                LAPACK(eigh),
                                LAPACK(eigvalsh),
                                LAPACK(solve),
                                LAPACK(solve_triangular),
                                LAPACK(lstsq),
                                LAPACK(inverse),
                                {0}};
