/* The part of cuSOLVER that the plugin calls, declared here so that it builds with no toolkit. The routines
 * of the four types differ only in what their pointers point to. All are in CUDA 11. */
#ifndef KILN_CUDA_CUSOLVER_H
#define KILN_CUDA_CUSOLVER_H

#include "cuda/cublas.h"

typedef unsigned kiln_cusolver_status;
typedef struct cusolverDnContext *kiln_cusolver_handle;

enum { KILN_CUSOLVER_ALLOC_FAILED = 2, KILN_CUSOLVER_EXECUTION_FAILED = 6 };
enum { KILN_CUBLAS_ALLOC_FAILED = 3, KILN_CUBLAS_OP_C = 2, KILN_CUBLAS_SIDE_LEFT = 0 };

typedef kiln_cusolver_status kiln_cusolver_create(kiln_cusolver_handle *handle);
typedef kiln_cusolver_status kiln_cusolver_set_stream(kiln_cusolver_handle handle, kiln_cuda_stream stream);

/* The enumerations behind `upper`, `unit` and `vectors` are 1 for yes and 0 for no. Sizes of work areas count
 * elements. */
#define KILN_CUSOLVER_ROUTINE(name, ...)                                                                     \
    typedef kiln_cusolver_status kiln_cusolver_##name(kiln_cusolver_handle handle, __VA_ARGS__)

KILN_CUSOLVER_ROUTINE(getrf, int m, int n, void *a, int a_pitch, void *work, int *pivots, int *info);
KILN_CUSOLVER_ROUTINE(getrs, unsigned form, int n, int width, const void *a, int a_pitch, const int *pivots,
                      void *b, int b_pitch, int *info);
KILN_CUSOLVER_ROUTINE(potrf, unsigned upper, int n, void *a, int a_pitch, void *work, int work_size,
                      int *info);
KILN_CUSOLVER_ROUTINE(geqrf, int m, int n, void *a, int a_pitch, void *tau, void *work, int work_size,
                      int *info);
KILN_CUSOLVER_ROUTINE(orgqr, int m, int n, int k, void *a, int a_pitch, const void *tau, void *work,
                      int work_size, int *info);
KILN_CUSOLVER_ROUTINE(gesvd, signed char left, signed char right, int m, int n, void *a, int a_pitch,
                      void *values, void *u, int u_pitch, void *vh, int vh_pitch, void *work, int work_size,
                      void *unconverged, int *info);
KILN_CUSOLVER_ROUTINE(syevd, unsigned vectors, unsigned upper, int n, void *a, int a_pitch, void *values,
                      void *work, int work_size, int *info);

/* Their _bufferSize companions. getrf's is also geqrf's. */
KILN_CUSOLVER_ROUTINE(getrf_size, int m, int n, void *a, int a_pitch, int *work_size);
KILN_CUSOLVER_ROUTINE(potrf_size, unsigned upper, int n, void *a, int a_pitch, int *work_size);
KILN_CUSOLVER_ROUTINE(orgqr_size, int m, int n, int k, const void *a, int a_pitch, const void *tau,
                      int *work_size);
KILN_CUSOLVER_ROUTINE(gesvd_size, int m, int n, int *work_size);
KILN_CUSOLVER_ROUTINE(syevd_size, unsigned vectors, unsigned upper, int n, const void *a, int a_pitch,
                      const void *values, int *work_size);

/* cublas?trsm_v2, from the cuBLAS that cuSOLVER is linked to. */
typedef kiln_cublas_status kiln_cublas_trsm(kiln_cublas_handle handle, unsigned side, unsigned upper,
                                            unsigned form, unsigned unit, int m, int n, const void *alpha,
                                            const void *a, int a_pitch, void *b, int b_pitch);

#endif
