/* Loads OpenBLAS, calls it, and keeps its pool of threads out of the way. */
#include "common/openblas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libopenblas.so.0"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANSPOSE = 111, CBLAS_TRANSPOSE = 112, OPENBLAS_USES_PTHREADS = 1 };

#define GEMM_TYPE(name, factor)                                                                              \
    typedef void name(int order, int a_form, int b_form, int rows, int columns, int depth, factor alpha,     \
                      const void *a, int a_pitch, const void *b, int b_pitch, factor beta, void *result,     \
                      int result_pitch)
GEMM_TYPE(single_gemm, float);
GEMM_TYPE(double_gemm, double);
GEMM_TYPE(complex_gemm, const void *);

#define GEMV_TYPE(name, factor)                                                                              \
    typedef void name(int order, int form, int rows, int columns, factor alpha, const void *a, int a_pitch,  \
                      const void *x, int x_step, factor beta, void *y, int y_step)
GEMV_TYPE(single_gemv, float);
GEMV_TYPE(double_gemv, double);
GEMV_TYPE(complex_gemv, const void *);

#define COPY_TYPE(name, factor)                                                                              \
    typedef void name(int order, int form, int rows, int columns, factor alpha, const void *from,            \
                      int from_pitch, void *to, int to_pitch)
COPY_TYPE(single_copy, float);
COPY_TYPE(double_copy, double);

static struct {
    atomic_bool loaded;
    void *library;
    void *gemm[KILN_BLAS_TYPES], *gemv[KILN_BLAS_TYPES];
    single_copy *copy_single;
    double_copy *copy_double;
    bool reads_in_place;
    int (*get_threads)(void);
    void (*set_threads)(int); /* NULL unless the library has a pool of its own */
    int (*run_threads)(int count, void (*routine)(void *), void *argument, int stride); /* likewise */
    int (*get_team)(void);
    void (*set_team)(int); /* NULL unless the library is built on OpenMP */
    int64_t cores;
    char fault[256];

    pthread_mutex_t lock;
    int users, usual_threads;
} blas = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void reset_lock(void)
{
    pthread_mutex_init(&blas.lock, NULL);
}

/* Its kernels for AVX-512 are the ones with forms for small matrices. */
static bool has_small_kernels(void *library)
{
    const char *(*core_name)(void) = (const char *(*)(void))dlsym(library, "openblas_get_corename");
    const char *core = core_name ? core_name() : "";
    return !strcmp(core, "SkylakeX") || !strcmp(core, "Cooperlake") || !strcmp(core, "SapphireRapids");
}

static void load(void)
{
    static const char *const names[] = {"cblas_sgemm", "cblas_dgemm", "cblas_cgemm", "cblas_zgemm"};
    static const char *const with_vector[] = {"cblas_sgemv", "cblas_dgemv", "cblas_cgemv", "cblas_zgemv"};
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        (void)snprintf(blas.fault, sizeof blas.fault, "%s", dlerror());
        return;
    }
    for (int type = 0; type < KILN_BLAS_TYPES; type++) {
        blas.gemm[type] = dlsym(library, names[type]);
        blas.gemv[type] = dlsym(library, with_vector[type]);
        if (!blas.gemm[type] || !blas.gemv[type])
            return;
    }
    blas.copy_single = (single_copy *)dlsym(library, "cblas_somatcopy");
    blas.copy_double = (double_copy *)dlsym(library, "cblas_domatcopy");
    if (!blas.copy_single || !blas.copy_double)
        return;
    blas.reads_in_place = has_small_kernels(library);
    int (*threading)(void) = (int (*)(void))dlsym(library, "openblas_get_parallel");
    blas.get_threads = (int (*)(void))dlsym(library, "openblas_get_num_threads");
    blas.run_threads = (__typeof__(blas.run_threads))dlsym(library, "gotoblas_pthread");
    if (threading && threading() == OPENBLAS_USES_PTHREADS && blas.get_threads && blas.run_threads)
        blas.set_threads = (void (*)(int))dlsym(library, "openblas_set_num_threads");
    blas.get_team = (int (*)(void))dlsym(library, "omp_get_max_threads");
    blas.set_team = (void (*)(int))dlsym(library, "omp_set_num_threads");
    blas.library = library;
    blas.cores = sysconf(_SC_NPROCESSORS_CONF);
    blas.loaded = pthread_atfork(NULL, NULL, reset_lock) == 0;
}

const char *kiln_openblas_load(const kiln_host *host)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (atomic_load_explicit(&blas.loaded, memory_order_acquire))
        return LIBRARY;
    pthread_once(&once, load);
    if (*blas.fault)
        host->trace("%s", blas.fault);
    return blas.loaded ? LIBRARY : NULL;
}

void *kiln_openblas_symbol(const char *name)
{
    return blas.loaded ? dlsym(blas.library, name) : NULL;
}

/* The host may use the same library, so its pool is set aside only while a product runs. */
static void count_users(int change)
{
    if (!blas.set_threads)
        return;
    pthread_mutex_lock(&blas.lock);
    if (blas.users == 0)
        blas.usual_threads = blas.get_threads();
    blas.users += change;
    blas.set_threads(blas.users > 0 ? 1 : blas.usual_threads);
    pthread_mutex_unlock(&blas.lock);
}

typedef struct lone_work {
    kiln_group_work *work;
    const void *context;
} lone_work;

static void work_alone(const void *context, int64_t group, int worker)
{
    const lone_work *inner = context;
    int usual = blas.set_team ? blas.get_team() : 1;
    if (usual > 1)
        blas.set_team(1);
    inner->work(inner->context, group, worker);
    if (usual > 1)
        blas.set_team(usual);
}

void kiln_openblas_run(kiln_group_runner *run, int64_t groups, kiln_group_work *work, const void *context)
{
    count_users(1);
    run(groups, work_alone, &(lone_work){work, context});
    count_users(-1);
}

typedef struct pooled_work {
    lone_work inner;
    int64_t groups;
    _Atomic int64_t taken;
} pooled_work;

static void take_groups(void *context)
{
    pooled_work *all = context;
    for (int64_t group; (group = atomic_fetch_add(&all->taken, 1)) < all->groups;)
        all->inner.work(all->inner.context, group, 0);
}

/* The library waits forever for a thread that its pool does not have. */
void kiln_openblas_run_on_pool(int64_t groups, kiln_group_work *work, const void *context)
{
    count_users(1);
    int threads = groups < blas.usual_threads ? (int)groups : blas.usual_threads;
    blas.run_threads(threads, take_groups, &(pooled_work){{work, context}, groups, 0}, 0);
    count_users(-1);
}

bool kiln_openblas_has_pool(void)
{
    return blas.set_threads != NULL;
}

int64_t kiln_openblas_cores(void)
{
    return blas.cores;
}

bool kiln_openblas_reads_in_place(kiln_dtype dtype)
{
    return blas.reads_in_place && (dtype == KILN_F32 || dtype == KILN_F64);
}

static int form_of(const kiln_matrices *matrices)
{
    return matrices->transposed ? CBLAS_TRANSPOSE : CBLAS_NO_TRANSPOSE;
}

#define MATRIX(matrices) kiln_first_element(job, matrices), (int)(matrices)->pitch

/* Evaluates `CALL(its type, one, zero)` for the job's type. */
#define IN_TYPE(routine)                                                                                     \
    (job->dtype == KILN_F32   ? CALL(single_##routine, 1.F, 0.F)                                             \
     : job->dtype == KILN_F64 ? CALL(double_##routine, 1., 0.)                                               \
                              : CALL(complex_##routine, kiln_blas_one(job->dtype), kiln_blas_zero()))

static void multiply_vector(const kiln_gemm_job *job, bool accumulate)
{
    int lines = (int)(job->a.transposed ? job->depth : job->rows),
        length = (int)(job->a.transposed ? job->rows : job->depth);
#define CALL(type, one, zero)                                                                                \
    ((type *)blas.gemv[kiln_blas_type(job->dtype)])(CBLAS_ROW_MAJOR, form_of(&job->a), lines, length, one,   \
                                                    MATRIX(&job->a), MATRIX(&job->b),                        \
                                                    accumulate ? (one) : (zero), MATRIX(&job->result))
    IN_TYPE(gemv);
#undef CALL
}

void kiln_openblas_multiply(const kiln_gemm_job *job, bool accumulate)
{
#define CALL(type, one, zero)                                                                                \
    ((type *)blas.gemm[kiln_blas_type(job->dtype)])(CBLAS_ROW_MAJOR, form_of(&job->a), form_of(&job->b),     \
                                                    (int)job->rows, (int)job->columns, (int)job->depth, one, \
                                                    MATRIX(&job->a), MATRIX(&job->b),                        \
                                                    accumulate ? (one) : (zero), MATRIX(&job->result))
    /* The complex gemv reads past the end of a vector that has gaps. */
    if (job->columns == 1 && job->b.pitch == 1 && job->result.pitch == 1)
        multiply_vector(job, accumulate);
    else
        IN_TYPE(gemm);
#undef CALL
}

void kiln_openblas_copy(const kiln_gemm_job *job, const kiln_matrices *to, const kiln_matrices *from,
                        int64_t rows, int64_t columns)
{
    int lines = (int)(from->transposed ? columns : rows), length = (int)(from->transposed ? rows : columns);
    if (!from->transposed) {
        /* The library would copy one element at a time. */
        int64_t size = job->element_bytes;
        for (int64_t row = 0; row < rows; row++)
            memcpy((char *)kiln_first_element(job, to) + row * to->pitch * size,
                   (char *)kiln_first_element(job, from) + row * from->pitch * size,
                   (size_t)(columns * size));
    } else if (job->dtype == KILN_F32) {
        blas.copy_single(CBLAS_ROW_MAJOR, CBLAS_TRANSPOSE, lines, length, 1, MATRIX(from), MATRIX(to));
    } else {
        blas.copy_double(CBLAS_ROW_MAJOR, CBLAS_TRANSPOSE, lines, length, 1, MATRIX(from), MATRIX(to));
    }
}
