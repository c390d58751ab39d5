/* The routines that the CPU plugin calls in OpenBLAS's LAPACK, and what factor.c and stages.c share. */
#ifndef KILN_CPU_LAPACK_H
#define KILN_CPU_LAPACK_H

#include "common/openblas.h"
#include "cpu.h"
#include "kernel/factor.h"

/* The names after the type's letter, for real and for complex types. NULL where there is none. */
/* clang-format off */
#define KILN_LAPACK_ROUTINES(X) \
    X(getrf, "getrf", "getrf") X(potrf, "potrf", "potrf") X(geqrf, "geqrf", "geqrf") X(orgqr, "orgqr", "ungqr") \
    X(gesdd, "gesdd", "gesdd") X(syevd, "syevd", "heevd") X(gelsd, "gelsd", "gelsd") X(gelsy, "gelsy", "gelsy") \
    X(sytrd, "sytrd", "hetrd") X(stedc, "stedc", NULL)    X(ormtr, "ormtr", "unmtr") X(gebrd, "gebrd", "gebrd") \
    X(lasda, "lasda", NULL)    X(lasdt, "lasdt", NULL)    X(ormbr, "ormbr", "unmbr") X(trttp, "trttp", "trttp") \
    X(tpttr, "tpttr", "tpttr") X(lacp2, NULL, "lacp2")    X(lascl, "lascl", "lascl") X(laset, "laset", "laset") \
    X(trsm, "trsm", "trsm")    X(trsv, "trsv", "trsv")    X(swap, "swap", "swap")    \
    X(potf2, "potf2", "potf2") X(geqr2, "geqr2", "geqr2") X(org2r, "org2r", "ung2r") X(getrs, "getrs", "getrs") \
    X(gemm, "gemm", "gemm")    X(rot, "rot", NULL)        X(ormqr, "ormqr", "unmqr") X(lacpy, "lacpy", "lacpy") \
    X(omatcopy, "omatcopy", "omatcopy")
/* clang-format on */

/* Fortran takes every argument by address, and then the length of each letter. */
typedef void kiln_fortran_routine();
#define LETTER ((size_t)1)

typedef struct kiln_lapack {
#define KILN_LAPACK_MEMBER(name, real, complex) kiln_fortran_routine *name;
    KILN_LAPACK_ROUTINES(KILN_LAPACK_MEMBER)
} kiln_lapack;

/* Complete once kiln_cpu_factor_library has succeeded. */
extern kiln_lapack kiln_lapacks[KILN_BLAS_TYPES];

static inline const kiln_lapack *lapack_for(kiln_dtype dtype)
{
    return &kiln_lapacks[kiln_blas_type(dtype)];
}

static inline bool is_single(const kiln_factor_job *job)
{
    return job->dtype == KILN_F32 || job->dtype == KILN_C64;
}

static inline const kiln_lapack *real_lapack_for(const kiln_factor_job *job)
{
    return lapack_for(is_single(job) ? KILN_F32 : KILN_F64);
}

static inline bool is_complex(const kiln_factor_job *job)
{
    return job->dtype == KILN_C64 || job->dtype == KILN_C128;
}

static inline size_t real_bytes(const kiln_factor_job *job)
{
    return is_single(job) ? sizeof(float) : sizeof(double);
}

static inline size_t element_bytes(const kiln_factor_job *job)
{
    return real_bytes(job) << is_complex(job);
}

/* A real argument or result, in the job's precision. */
typedef union kiln_real {
    float single;
    double twice;
} kiln_real;

static inline kiln_real real_for(const kiln_factor_job *job, double value)
{
    return is_single(job) ? (kiln_real){.single = (float)value} : (kiln_real){.twice = value};
}

static inline double real_at(const kiln_factor_job *job, const void *reals, size_t place)
{
    return is_single(job) ? ((const float *)reals)[place] : ((const double *)reals)[place];
}

/* factor.c: the job's cutoff, kept from rounding to 0 or to 1, which LAPACK would take for its epsilon. */
kiln_real kiln_lapack_cutoff(const kiln_factor_job *job);

/* factor.c: runs one group of work that calls the library, on its threads or held to this one. */
void kiln_lapack_run(bool on_library_threads, kiln_group_work *work, const void *context);

/* stages.c: the work space of a job that goes by stages, or 0 for any other; and one matrix of such a job. */
size_t kiln_staged_bytes(const kiln_factor_job *job);
void kiln_staged_run(const kiln_factor_job *job, int64_t batch, void *memory, bool on_library_threads);

#endif
