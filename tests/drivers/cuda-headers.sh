#!/bin/bash
# Holds each signature and constant of plugins/cuda's headers against the CUDA toolkit's, where there are any.
set -euo pipefail

for folder in "${CUDA_HOME:-/usr/local/cuda}/include" /usr/include; do
    [[ -f $folder/cuda.h && -f $folder/nvrtc.h ]] || continue
    # A name that cuda.h turns into another, such as one without its _v2, is the wrong symbol to ask for.
    # shellcheck disable=SC2086 # CC may hold several words
    ${CC:-cc} -fsyntax-only -I"$TEST_SOURCE_DIR/plugins" -isystem "$folder" -x c - <<'EOF'
#include "cuda/api.h"
#include <cuda.h>
#include <nvrtc.h>

#define TEXT(name) #name
#define SAME_FUNCTION(name, parameters) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), kiln_cuda_result parameters), #name); \
    _Static_assert(sizeof #name == sizeof TEXT(name), #name " has a newer symbol");
#define SAME_CONSTANT(name, value) _Static_assert(name == (value), #name);

KILN_CUDA_FUNCTIONS(SAME_FUNCTION)
KILN_NVRTC_FUNCTIONS(SAME_FUNCTION)
KILN_CUDA_CONSTANTS(SAME_CONSTANT)
EOF
    echo "api.h agrees with $folder"
    [[ -f $folder/cublas_v2.h && -f $folder/cufft.h && -f $folder/cusolverDn.h ]] || exit 0
    # The plugin declares one routine for four types, so its pointers are compared only as pointers.
    # shellcheck disable=SC2086
    ${CXX:-c++} -std=c++17 -fsyntax-only -I"$TEST_SOURCE_DIR/plugins" -isystem "$folder" -x c++ - <<'EOF'
#include "cuda/cufft.h"
#include "cuda/cusolver.h"
#include <cublas_v2.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <type_traits>

template <class R, class... A, class S, class... B> constexpr bool alike(R (*)(A...), S (*)(B...))
{
    return ((sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B>) && ...);
}
#define SAME(name, own) static_assert(alike(name, (std::add_pointer_t<own>)0), #name);
#define FOUR(before, real, complex, own) \
    SAME(before##S##real, own) SAME(before##D##real, own) SAME(before##C##complex, own) SAME(before##Z##complex, own)
#define SOLVER(real, complex, size) \
    FOUR(cusolverDn, real, complex, kiln_cusolver_##real) \
    FOUR(cusolverDn, real##_bufferSize, complex##_bufferSize, kiln_cusolver_##size##_size)
#define TRANSFORM(name, parameters) SAME(name, kiln_cufft_result parameters)
#define EQUAL(own, name) static_assert(int(own) == int(name), #name);
#define CONSTANT(name) EQUAL(KILN_##name, name)

SAME(cublasCreate_v2, kiln_cublas_create) SAME(cublasSetStream_v2, kiln_cublas_set_stream)
SAME(cusolverDnCreate, kiln_cusolver_create) SAME(cusolverDnSetStream, kiln_cusolver_set_stream)
FOUR(cublas, gemm_v2, gemm_v2, kiln_cublas_gemm) FOUR(cublas, trsm_v2, trsm_v2, kiln_cublas_trsm)
FOUR(cublas, gemmStridedBatched, gemmStridedBatched, kiln_cublas_batched)
FOUR(cusolverDn, getrs, getrs, kiln_cusolver_getrs)
SOLVER(getrf, getrf, getrf) SOLVER(potrf, potrf, potrf) SOLVER(geqrf, geqrf, getrf)
SOLVER(orgqr, ungqr, orgqr) SOLVER(gesvd, gesvd, gesvd) SOLVER(syevd, heevd, syevd)
KILN_CUFFT_FUNCTIONS(TRANSFORM)
CONSTANT(CUBLAS_OP_N) CONSTANT(CUBLAS_OP_T) CONSTANT(CUBLAS_OP_C) CONSTANT(CUBLAS_SIDE_LEFT)
CONSTANT(CUFFT_ALLOC_FAILED) CONSTANT(CUFFT_FORWARD) CONSTANT(CUFFT_INVERSE)
CONSTANT(CUFFT_C2C) CONSTANT(CUFFT_R2C) CONSTANT(CUFFT_C2R) CONSTANT(CUFFT_Z2Z) CONSTANT(CUFFT_D2Z) CONSTANT(CUFFT_Z2D)
EQUAL(KILN_CUBLAS_ALLOC_FAILED, CUBLAS_STATUS_ALLOC_FAILED)
EQUAL(KILN_CUSOLVER_ALLOC_FAILED, CUSOLVER_STATUS_ALLOC_FAILED)
EQUAL(KILN_CUSOLVER_EXECUTION_FAILED, CUSOLVER_STATUS_EXECUTION_FAILED)
EQUAL(true, CUBLAS_FILL_MODE_UPPER) EQUAL(true, CUBLAS_DIAG_UNIT) EQUAL(true, CUSOLVER_EIG_MODE_VECTOR)
EOF
    echo "cublas.h, cufft.h and cusolver.h agree with $folder"
    exit 0
done
exit 77
