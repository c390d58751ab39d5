/* Factorisations through cuSOLVER, which is loaded on first use. */
#include "cuda/state.h"

#include "common/shield.h"
#include "cuda/cusolver.h"
#include "kernel/factor.h"
#include "kernel/gemm.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

/* Where the SVD's second work area starts in the scratch is a multiple of this. */
enum { SCRATCH_ALIGNMENT = 256 };

/* Users have found gesvd right at a side of 18,900, and wrong with no error at 19,000. Between the two, six
 * times the square stops fitting an int. */
enum { WIDEST_SVD = 18900 };

/* One for each device. Its handles serve one thread at a time. */
typedef struct kiln_cusolver {
    pthread_mutex_t lock;
    bool started;
    kiln_cusolver_handle handle;
    kiln_cublas_handle blas;
    void *routines[KILN_DEVICE_ROUTINES][KILN_BLAS_TYPES];
    void *sizers[KILN_DEVICE_ROUTINES][KILN_BLAS_TYPES]; /* NULL for those with no work area */
    char path[PATH_MAX];                                 /* empty if none is installed */
} kiln_cusolver;

kiln_status kiln_cuda_factor_library(void *state, const char **file)
{
    kiln_cuda_device *device = state;
    kiln_cusolver *known = atomic_load(&device->cusolver);
    if (!known) {
        kiln_cusolver *made = calloc(1, sizeof *made);
        if (!made)
            return kiln_out_of_memory();
        pthread_mutex_init(&made->lock, NULL);
        kiln_cuda_find_library(device, KILN_CUSOLVER, made->path);
        if (atomic_compare_exchange_strong(&device->cusolver, &known, made))
            known = made;
        else
            free(made);
    }
    *file = known->path;
    if (!*known->path)
        return kiln_core->fail(
            KILN_ERROR_UNSUPPORTED,
            "cuSOLVER is not installed for this CUDA; install the toolkit's libcusolver package, or "
            "nvidia-cusolver from PyPI");
    return KILN_OK;
}

static bool find_routine(kiln_cusolver *solver, void *library, kiln_factor_routine routine, int type)
{
    char name[64] = "";
    kiln_append(name, sizeof name, routine == KILN_TRSM ? "cublas%c%s_v2" : "cusolverDn%c%s", "SDCZ"[type],
                kiln_factor_name(routine, (kiln_dtype)(KILN_F32 + type)));
    solver->routines[routine][type] = dlsym(library, name);
    if (routine == KILN_GETRS || routine == KILN_TRSM)
        return solver->routines[routine][type] != NULL;
    kiln_append(name, sizeof name, "_bufferSize");
    solver->sizers[routine][type] = dlsym(library, name);
    return solver->routines[routine][type] && solver->sizers[routine][type];
}

/* cuBLAS numbers its errors otherwise. cuSOLVER gives no `info` for some matrices with a NaN. */
static kiln_status fail(const kiln_cuda_device *device, const char *call, bool of_blas, unsigned error)
{
    bool full = error == (of_blas ? KILN_CUBLAS_ALLOC_FAILED : KILN_CUSOLVER_ALLOC_FAILED);
    bool unsolved = !of_blas && error == KILN_CUSOLVER_EXECUTION_FAILED && device->cusolver->started;
    return kiln_core->fail(full       ? KILN_ERROR_MEMORY
                           : unsolved ? KILN_ERROR_NUMERIC
                                      : KILN_ERROR_UNSUPPORTED,
                           "%s of %s failed on %s: error %u%s", call, device->cusolver->path,
                           device->card->info.name, error,
                           full       ? ", out of memory"
                           : unsolved ? "; see whether the matrix holds a NaN or an infinity"
                                      : "");
}

/* A handle that was made stays for the next attempt. */
static kiln_status start(const kiln_cuda_device *device, kiln_cusolver *solver)
{
    void *library = kiln_cuda_open_library(solver->path);
    if (!library)
        return KILN_ERROR_UNSUPPORTED;
    kiln_cusolver_create *create = (kiln_cusolver_create *)dlsym(library, "cusolverDnCreate");
    kiln_cusolver_set_stream *set_stream = (kiln_cusolver_set_stream *)dlsym(library, "cusolverDnSetStream");
    kiln_cublas_create *create_blas = (kiln_cublas_create *)dlsym(library, "cublasCreate_v2");
    kiln_cublas_set_stream *set_blas_stream = (kiln_cublas_set_stream *)dlsym(library, "cublasSetStream_v2");
    bool complete = create && set_stream && create_blas && set_blas_stream;
    for (int i = 0; complete && i < KILN_DEVICE_ROUTINES * KILN_BLAS_TYPES; i++)
        complete =
            find_routine(solver, library, (kiln_factor_routine)(i / KILN_BLAS_TYPES), i % KILN_BLAS_TYPES);
    if (!complete)
        return kiln_core->fail(KILN_ERROR_UNSUPPORTED, "%s lacks a function of cuSOLVER; reinstall it",
                               solver->path);
    unsigned error = solver->handle ? 0 : create(&solver->handle);
    if (error || (error = set_stream(solver->handle, device->stream)) != 0)
        return fail(device, "cusolverDnCreate", false, error);
    error = solver->blas ? 0 : create_blas(&solver->blas);
    if (error || (error = set_blas_stream(solver->blas, device->stream)) != 0)
        return fail(device, "cublasCreate", true, error);
    solver->started = true;
    return KILN_OK;
}

static unsigned measure(const kiln_cusolver *solver, const kiln_factor_job *job, int *size)
{
    void *sizer = solver->sizers[job->routine][kiln_blas_type(job->dtype)], *a = job->a.memory;
    int m = job->rows, n = job->columns;
    switch (job->routine) {
    case KILN_GETRF:
    case KILN_GEQRF:
        return ((kiln_cusolver_getrf_size *)sizer)(solver->handle, m, n, a, m, size);
    case KILN_POTRF:
        return ((kiln_cusolver_potrf_size *)sizer)(solver->handle, job->upper, n, a, n, size);
    case KILN_ORGQR:
        return ((kiln_cusolver_orgqr_size *)sizer)(solver->handle, m, n, job->width, a, m, job->values.memory,
                                                   size);
    case KILN_GESVD:
        return ((kiln_cusolver_gesvd_size *)sizer)(solver->handle, m, n, size);
    case KILN_SYEVD:
        return ((kiln_cusolver_syevd_size *)sizer)(solver->handle, job->width > 0, job->upper, n, a, n,
                                                   job->values.memory, size);
    default:
        *size = 0;
        return 0;
    }
}

static size_t work_bytes(const kiln_factor_job *job, int size)
{
    static const size_t element_bytes[KILN_BLAS_TYPES] = {4, 8, 8, 16};
    return ((size_t)size * element_bytes[kiln_blas_type(job->dtype)] / SCRATCH_ALIGNMENT + 1) *
           SCRATCH_ALIGNMENT;
}

static unsigned call(const kiln_cusolver *solver, const kiln_factor_job *job, int64_t batch, int size)
{
    void *routine = solver->routines[job->routine][kiln_blas_type(job->dtype)], *work = job->scratch;
    void *a = kiln_factor_part(&job->a, batch), *b = kiln_factor_part(&job->b, batch);
    void *values = kiln_factor_part(&job->values, batch);
    int *info = kiln_factor_part(&job->info, batch), m = job->rows, n = job->columns, width = job->width;
    kiln_cusolver_handle handle = solver->handle;
    switch (job->routine) {
    case KILN_GETRF:
        return ((kiln_cusolver_getrf *)routine)(handle, m, n, a, m, work, values, info);
    case KILN_GETRS:
        return ((kiln_cusolver_getrs *)routine)(handle, KILN_CUBLAS_OP_N, n, width, a, n, values, b, n, info);
    case KILN_POTRF:
        return ((kiln_cusolver_potrf *)routine)(handle, job->upper, n, a, n, work, size, info);
    case KILN_TRSM:
        return ((kiln_cublas_trsm *)routine)(solver->blas, KILN_CUBLAS_SIDE_LEFT, job->upper,
                                             job->adjoint ? KILN_CUBLAS_OP_C : KILN_CUBLAS_OP_N, job->unit, n,
                                             width, kiln_blas_one(job->dtype), a, n, b, n);
    case KILN_GEQRF:
        return ((kiln_cusolver_geqrf *)routine)(handle, m, n, a, m, values, work, size, info);
    case KILN_ORGQR:
        return ((kiln_cusolver_orgqr *)routine)(handle, m, n, width, a, m, values, work, size, info);
    case KILN_GESVD: {
        signed char basis = width == 0 ? 'N' : width > n ? 'A' : 'S';
        return ((kiln_cusolver_gesvd *)routine)(handle, basis, basis, m, n, a, m, values, b, m,
                                                kiln_factor_part(&job->c, batch), n, work, size,
                                                (char *)work + work_bytes(job, size), info);
    }
    default:
        return ((kiln_cusolver_syevd *)routine)(handle, width > 0, job->upper, n, a, n, values, work, size,
                                                info);
    }
}

/* Measures the job's work area, and runs the first `batches` of it. */
static kiln_status work_on(kiln_cuda_device *device, const kiln_factor_job *job, int64_t batches, int *size)
{
    kiln_cusolver *solver = device->cusolver;
    kiln_status status = kiln_queue_check(&device->queue);
    if (status != KILN_OK)
        return status;
    bool pushed = kiln_cuda_enter(device);
    pthread_mutex_lock(&solver->lock);
    if (!solver->started) {
        kiln_shield shield;
        kiln_shield_raise(&shield);
        status = start(device, solver);
        kiln_shield_lower(&shield);
    }
    unsigned error = solver->started ? measure(solver, job, size) : 0;
    for (int64_t batch = 0; solver->started && !error && batch < batches; batch++)
        error = call(solver, job, batch, *size);
    if (error)
        status = fail(device, kiln_factor_name(job->routine, job->dtype), job->routine == KILN_TRSM, error);
    pthread_mutex_unlock(&solver->lock);
    kiln_cuda_leave(device, pushed);
    return status;
}

kiln_status kiln_cuda_factor_scratch(void *state, const kiln_factor_job *job, size_t *bytes)
{
    if (job->routine == KILN_GESVD && job->columns > WIDEST_SVD)
        return kiln_core->fail(
            KILN_ERROR_UNSUPPORTED,
            "cuSOLVER's SVD is wrong for matrices whose sides both exceed %d; use the cpu backend",
            WIDEST_SVD);
    int size = 0;
    kiln_status status = work_on(state, job, 0, &size);
    *bytes = work_bytes(job, size) + (job->routine == KILN_GESVD ? (size_t)job->columns * sizeof(double) : 0);
    return status;
}

kiln_status kiln_cuda_factor(void *state, const kiln_factor_job *job)
{
    int size = 0;
    return work_on(state, job, job->batches, &size);
}
