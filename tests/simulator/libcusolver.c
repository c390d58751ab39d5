/* A stand-in for cuSOLVER on the simulated driver, and for the triangular solve of the cuBLAS that it brings.
 * It checks what the real one's manual demands, writes over the whole work area, and leaves the arithmetic to
 * LAPACK. SIMULATED_FAULT may name cusolverCreate or cusolverRun. */
#include "simulator.h"

#include "cuda/cusolver.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* LAPACK gets work arrays of its own, which do for the tests' sizes. */
enum { NOT_INITIALIZED = 1, INVALID_VALUE = 3, WORK = 1 << 17, WORK_FOR_EACH_COLUMN = 33 };

KILN_CUDA_FUNCTIONS(SIMULATED_DECLARATION)
SIMULATED_EXPORT kiln_cusolver_create cusolverDnCreate;
SIMULATED_EXPORT kiln_cusolver_set_stream cusolverDnSetStream;

/* The simulated cuBLAS's handle starts the same way. */
struct cusolverDnContext {
    kiln_cuda_context context;
    kiln_cuda_stream stream;
};

/* Keeps the link to cuBLAS, through which the plugin finds it. */
SIMULATED_EXPORT kiln_cublas_create cublasCreate_v2;
__attribute__((used)) static kiln_cublas_create *const linked = cublasCreate_v2;

static void *openblas;
static _Alignas(16) double own_work[2 * WORK], own_reals[WORK];
static const int own_size = WORK;

#define LAPACK(letter, name) ((void (*)())dlsym(openblas, #letter #name "_"))
#define ONE ((size_t)1)

kiln_cusolver_status cusolverDnCreate(kiln_cusolver_handle *handle)
{
    kiln_cusolver_status error = simulated_fault("cusolverCreate");
    openblas = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
    *handle = error || !openblas || simulated_room() ? NULL : calloc(1, sizeof **handle);
    if (!*handle)
        return error ? error : NOT_INITIALIZED;
    return cuCtxGetCurrent(&(*handle)->context);
}

kiln_cusolver_status cusolverDnSetStream(kiln_cusolver_handle handle, kiln_cuda_stream stream)
{
    handle->stream = stream;
    return 0;
}

/* The routine runs at once, so the work before it has to. `bytes` of `work` are used up. */
static kiln_cusolver_status begin(const void *context, bool valid, void *work, size_t bytes)
{
    const struct cusolverDnContext *handle = context;
    kiln_cuda_context current = NULL;
    cuCtxGetCurrent(&current);
    if (!valid || !current || current != handle->context || !handle->stream ||
        cuStreamSynchronize(handle->stream))
        return simulated_complaint(INVALID_VALUE, "a factorisation has a bad argument, context or stream");
    if (bytes > 0)
        memset(work, 0xff, bytes);
    return simulated_fault("cusolverRun");
}

static kiln_cusolver_status wants(int columns, int *size)
{
    *size = columns * WORK_FOR_EACH_COLUMN;
    return 0;
}

static const char *triangle(unsigned upper)
{
    return upper ? "U" : "L";
}

#define DEFINE(name, shape, ...)                                                                             \
    SIMULATED_EXPORT kiln_cusolver_##shape cusolverDn##name;                                                 \
    kiln_cusolver_status cusolverDn##name(kiln_cusolver_handle handle, __VA_ARGS__)
#define UNUSED __attribute__((unused))
#define SIZER(name, shape, ...)                                                                              \
    DEFINE(name##_bufferSize, shape, __VA_ARGS__, int *size)                                                 \
    {                                                                                                        \
        return handle ? wants(n, size) : NOT_INITIALIZED;                                                    \
    }
/* The body of a routine with a work area of `n` columns. */
#define RUN(valid, bytes, call)                                                                              \
    {                                                                                                        \
        kiln_cusolver_status error = begin(handle, valid, work, (size_t)n * WORK_FOR_EACH_COLUMN * (bytes)); \
        if (!error)                                                                                          \
            call;                                                                                            \
        return error == SIMULATED_WRONG ? 0 : error;                                                         \
    }
#define ENOUGH (work_size >= n * WORK_FOR_EACH_COLUMN)

/* clang-format off */
#define DEFINE_TYPE(L, l, bytes, basis, eigen, ev, ...)                                                      \
    SIZER(L##getrf, getrf_size, int m UNUSED, int n, void *a UNUSED, int pitch UNUSED)                       \
    SIZER(L##geqrf, getrf_size, int m UNUSED, int n, void *a UNUSED, int pitch UNUSED)                       \
    SIZER(L##potrf, potrf_size, unsigned upper UNUSED, int n, void *a UNUSED, int pitch UNUSED)              \
    SIZER(L##basis, orgqr_size, int m UNUSED, int n, int k UNUSED, const void *a UNUSED, int pitch UNUSED,   \
          const void *tau UNUSED)                                                                            \
    SIZER(L##gesvd, gesvd_size, int m UNUSED, int n)                                                         \
    SIZER(L##eigen, syevd_size, unsigned vectors UNUSED, unsigned upper UNUSED, int n, const void *a UNUSED, \
          int pitch UNUSED, const void *values UNUSED)                                                       \
    DEFINE(L##getrf, getrf, int m, int n, void *a, int pitch, void *work, int *pivots, int *info)            \
    RUN(pitch >= m, bytes, LAPACK(l, getrf)(&m, &n, a, &pitch, pivots, info))                                \
    DEFINE(L##getrs, getrs, unsigned form, int n, int width, const void *a, int pitch, const int *pivots,    \
           void *b, int b_pitch, int *info)                                                                  \
    {                                                                                                        \
        void *work = NULL;                                                                                   \
        RUN(form == 0, 0, LAPACK(l, getrs)("N", &n, &width, a, &pitch, pivots, b, &b_pitch, info, ONE))      \
    }                                                                                                        \
    DEFINE(L##potrf, potrf, unsigned upper, int n, void *a, int pitch, void *work, int work_size, int *info) \
    RUN(ENOUGH, bytes, LAPACK(l, potrf)(triangle(upper), &n, a, &pitch, info, ONE))                          \
    DEFINE(L##geqrf, geqrf, int m, int n, void *a, int pitch, void *tau, void *work, int work_size,          \
           int *info)                                                                                        \
    RUN(ENOUGH, bytes, LAPACK(l, geqrf)(&m, &n, a, &pitch, tau, own_work, &own_size, info))                  \
    DEFINE(L##basis, orgqr, int m, int n, int k, void *a, int pitch, const void *tau, void *work,          \
           int work_size, int *info)                                                                         \
    RUN(ENOUGH && m >= n && n >= k, bytes,                                                                   \
        LAPACK(l, basis)(&m, &n, &k, a, &pitch, tau, own_work, &own_size, info))                             \
    DEFINE(L##gesvd, gesvd, signed char left, signed char right, int m, int n, void *a, int pitch, void *s,  \
           void *u, int u_pitch, void *vh, int vh_pitch, void *work, int work_size, void *rest, int *info)   \
    RUN(ENOUGH && m >= n && rest && u_pitch >= m && vh_pitch >= n, bytes,                                    \
        LAPACK(l, gesvd)(&left, &right, &m, &n, a, &pitch, s, u, &u_pitch, vh, &vh_pitch, own_work,          \
                         &own_size, __VA_ARGS__, ONE, ONE))                                                  \
    DEFINE(L##eigen, syevd, unsigned vectors, unsigned upper, int n, void *a, int pitch, void *values,     \
           void *work, int work_size, int *info)                                                             \
    RUN(ENOUGH, bytes, LAPACK(l, ev)(vectors ? "V" : "N", triangle(upper), &n, a, &pitch, values, own_work,  \
                                     &own_size, __VA_ARGS__, ONE, ONE))                                      \
    SIMULATED_EXPORT kiln_cublas_trsm cublas##L##trsm_v2;                                                    \
    kiln_cublas_status cublas##L##trsm_v2(kiln_cublas_handle handle, unsigned side, unsigned upper,          \
                                          unsigned form, unsigned unit, int m, int n, const void *alpha,     \
                                          const void *a, int pitch, void *b, int b_pitch)                    \
    {                                                                                                        \
        void *work = NULL;                                                                                   \
        RUN(form <= KILN_CUBLAS_OP_C, 0, LAPACK(l, trsm)(side ? "R" : "L", triangle(upper), &"NTC"[form],    \
            unit ? "U" : "N", &m, &n, alpha, a, &pitch, b, &b_pitch, ONE, ONE, ONE, ONE))                    \
    }
/* clang-format on */

DEFINE_TYPE(S, s, 4, orgqr, syevd, syev, info)
DEFINE_TYPE(D, d, 8, orgqr, syevd, syev, info)
DEFINE_TYPE(C, c, 8, ungqr, heevd, heev, own_reals, info)
DEFINE_TYPE(Z, z, 16, ungqr, heevd, heev, own_reals, info)
