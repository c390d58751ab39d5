/* Factorisations through the LAPACK in OpenBLAS. A batch of matrices is shared among Kiln's threads; a few
 * large ones are left to the library's own. */
#include "kernel/factor.h"
#include "common/openblas.h"
#include "cpu.h"
#include "kernel/counting.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Below these sides of a square the library's threads cost more than they bring: for LU and Cholesky, for
     * solves with as many right sides, and for QR and the iterations, which spend half their time in products
     * with vectors. */
    LEAST_FACTORED_SIDE = 192,
    LEAST_SOLVED_SIDE = 128,
    LEAST_REFLECTED_SIDE = 256,
    /* The same for the first two stages of syevd. */
    LEAST_DIVIDED_SIDE = 600,
    /* Each call takes a buffer under a lock, at which threads with smaller matrices than this mostly wait. */
    LEAST_SHARED_SIDE = 16,
    /* Multiplications that pay for a thread's wake-up. */
    LEAST_GROUP_WORK = 1 << 16
};

/* Fortran takes every argument by address, and then the length of each letter. */
typedef void fortran_routine();
#define LETTER ((size_t)1)

static fortran_routine *routines[KILN_FACTOR_ROUTINES][KILN_BLAS_TYPES];
static fortran_routine *vector_solvers[KILN_BLAS_TYPES];
static bool complete;

/* The stages of syevd, for the two real types. */
enum { TRIDIAGONALISE, DIVIDE, REFLECT, STAGES };
static fortran_routine *stages[STAGES][2];

static fortran_routine *find(int type, const char *stem)
{
    char name[16];
    snprintf(name, sizeof name, "%c%s_", "sdcz"[type], stem);
    fortran_routine *routine = (fortran_routine *)kiln_openblas_symbol(name);
    complete &= routine != NULL;
    return routine;
}

static void find_routines(void)
{
    complete = kiln_openblas_load(kiln_cpu.host) != NULL;
    for (int type = 0; type < KILN_BLAS_TYPES; type++) {
        /* The divide-and-conquer SVD gives the same results several times as fast. */
        for (kiln_factor_routine routine = 0; routine < KILN_FACTOR_ROUTINES; routine++)
            routines[routine][type] =
                find(type, routine == KILN_GESVD ? "gesdd"
                                                 : kiln_factor_name(routine, (kiln_dtype)(KILN_F32 + type)));
        vector_solvers[type] = find(type, "trsv");
        for (int stage = 0; stage < STAGES && type < 2; stage++)
            stages[stage][type] = find(type, (const char *[]){"sytrd", "stedc", "ormtr"}[stage]);
    }
}

kiln_status kiln_cpu_factor_library(void *device KILN_CPU_UNUSED, const char **file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_routines);
    *file = NULL;
    if (!complete)
        return kiln_cpu.host->fail(
            KILN_ERROR_UNSUPPORTED,
            "needs OpenBLAS with its LAPACK, libopenblas.so.0; install the package libopenblas0");
    return KILN_OK;
}

/* A routine's three work arrays. With a size of -1 it writes the sizes that it wants into them. */
typedef struct workspace {
    void *work, *real;
    int *integers;
    int work_size, real_size, integer_size;
} workspace;

static bool is_single(const kiln_factor_job *job)
{
    return job->dtype == KILN_F32 || job->dtype == KILN_C64;
}

static bool is_complex(const kiln_factor_job *job)
{
    return job->dtype == KILN_C64 || job->dtype == KILN_C128;
}

static void call_spectral(const kiln_factor_job *job, int64_t batch, workspace *w, fortran_routine *routine)
{
    void *a = kiln_factor_part(&job->a, batch), *values = kiln_factor_part(&job->values, batch);
    void *u = kiln_factor_part(&job->b, batch), *vh = kiln_factor_part(&job->c, batch);
    int *info = kiln_factor_part(&job->info, batch);
    const int *m = &job->rows, *n = &job->columns;
    const char *triangle = job->upper ? "U" : "L", *vectors = job->width ? "V" : "N";
    const char *basis = job->width == 0 ? "N" : job->width > *n ? "A" : "S";
    if (job->routine == KILN_GESVD && is_complex(job))
        routine(basis, m, n, a, m, values, u, m, vh, n, w->work, &w->work_size, w->real, w->integers, info,
                LETTER);
    else if (job->routine == KILN_GESVD)
        routine(basis, m, n, a, m, values, u, m, vh, n, w->work, &w->work_size, w->integers, info, LETTER);
    else if (is_complex(job))
        routine(vectors, triangle, n, a, n, values, w->work, &w->work_size, w->real, &w->real_size,
                w->integers, &w->integer_size, info, LETTER, LETTER);
    else
        routine(vectors, triangle, n, a, n, values, w->work, &w->work_size, w->integers, &w->integer_size,
                info, LETTER, LETTER);
}

static void call_least_squares(const kiln_factor_job *job, int64_t batch, workspace *w,
                               fortran_routine *routine)
{
    void *a = kiln_factor_part(&job->a, batch), *b = kiln_factor_part(&job->b, batch);
    void *values = kiln_factor_part(&job->values, batch);
    int *info = kiln_factor_part(&job->info, batch), rank = 0;
    const int *m = &job->rows, *n = &job->columns, *longer = *m > *n ? m : n;
    /* A cutoff that rounded to 0 or to 1 would be taken for the type's epsilon. */
    float single = fminf(fmaxf((float)job->cutoff, FLT_MIN), 1 - FLT_EPSILON / 2);
    const void *cutoff = is_single(job) ? (const void *)&single : &job->cutoff;
    if (is_complex(job))
        routine(m, n, &job->width, a, m, b, longer, values, cutoff, &rank, w->work, &w->work_size, w->real,
                w->integers, info);
    else
        routine(m, n, &job->width, a, m, b, longer, values, cutoff, &rank, w->work, &w->work_size,
                w->integers, info);
}

static void call(const kiln_factor_job *job, int64_t batch, workspace *w)
{
    fortran_routine *routine = routines[job->routine][kiln_blas_type(job->dtype)];
    void *a = kiln_factor_part(&job->a, batch), *b = kiln_factor_part(&job->b, batch);
    void *values = kiln_factor_part(&job->values, batch);
    int *info = kiln_factor_part(&job->info, batch);
    const int *m = &job->rows, *n = &job->columns, *width = &job->width;
    const char *triangle = job->upper ? "U" : "L";
    switch (job->routine) {
    case KILN_GETRF:
        routine(m, n, a, m, values, info);
        break;
    case KILN_GETRS:
        routine("N", n, width, a, n, values, b, n, info, LETTER);
        break;
    case KILN_POTRF:
        routine(triangle, n, a, n, info, LETTER);
        break;
    case KILN_TRSM:
        /* trsm would copy the triangle first. */
        if (*width == 1)
            vector_solvers[kiln_blas_type(job->dtype)](triangle, job->adjoint ? "C" : "N",
                                                       job->unit ? "U" : "N", n, a, n, b, &(int){1}, LETTER,
                                                       LETTER, LETTER);
        else
            routine("L", triangle, job->adjoint ? "C" : "N", job->unit ? "U" : "N", n, width,
                    kiln_blas_one(job->dtype), a, n, b, n, LETTER, LETTER, LETTER, LETTER);
        break;
    case KILN_GEQRF:
        routine(m, n, a, m, values, w->work, &w->work_size, info);
        break;
    case KILN_ORGQR:
        routine(m, n, width, a, m, values, w->work, &w->work_size, info);
        break;
    case KILN_GELSD:
        call_least_squares(job, batch, w, routine);
        break;
    default:
        call_spectral(job, batch, w, routine);
    }
}

typedef union reported_size {
    float single[2];
    double twice[2];
} reported_size;

/* A size that came back as an f32 may have been rounded down. */
static double size_from(const kiln_factor_job *job, const reported_size *size)
{
    return is_single(job) ? (double)size->single[0] * (1 + 0x1p-22) : size->twice[0];
}

/* For a thin matrix the best size is many times the operands. With less, these routines take smaller blocks;
 * this is above the least that their documentation allows. */
static double most_work(const kiln_factor_job *job)
{
    enum { PER_RANK = 256, LEAST_RANK = 32 };
    double m = job->rows, n = job->columns, k = fmin(m, n), sides = job->width;
    double usual = fmax(m, n) + PER_RANK * (k + LEAST_RANK) + m * n / 8;
    if (job->routine == KILN_GELSD)
        return usual + k * sides + m * sides / 8 + sides + (n > 2 * m ? k * k : 0);
    return job->routine == KILN_GEQRF || job->routine == KILN_ORGQR ? usual : INFINITY;
}

/* Fills in the sizes; false if one is more than LAPACK can count. The SVD reports only its first, and the
 * others are those of its documentation. */
static bool measure(const kiln_factor_job *job, workspace *sizes)
{
    reported_size work = {0}, real = {0};
    int integers = 0;
    call(job, 0, &(workspace){&work, &real, &integers, -1, -1, -1});
    double m = job->rows, n = job->columns, works = fmin(size_from(job, &work), most_work(job)),
           reals = size_from(job, &real);
    if (job->routine == KILN_GESVD) {
        integers = 8 * job->columns;
        reals = !is_complex(job) ? 0 : job->width == 0 ? 7 * n : n * (2 * m + 3 * n + 7);
    }
    /* The library works the sizes out in ints too, and they reach 5 n^2. */
    bool quadratic = (job->routine == KILN_GESVD || job->routine == KILN_SYEVD) && job->width > 0;
    if (works >= INT_MAX || reals >= INT_MAX || (quadratic && 5 * n * (n + 2) >= INT_MAX))
        return false;
    *sizes =
        (workspace){.work_size = (int)works + 1, .real_size = (int)reals + 1, .integer_size = integers + 1};
    return true;
}

/* Asking takes up to a tenth of a small job's time, so each routine's last answers are kept. Every word holds
 * its question too, and needs no lock. */
static bool recall_or_measure(const kiln_factor_job *job, workspace *sizes)
{
    enum { SIDE_BITS = 9, SIZE_BITS = 32, SIZES = 3 };
    static _Atomic(uint64_t) answers[KILN_FACTOR_ROUTINES][KILN_BLAS_TYPES][SIZES];
    if ((job->rows | job->columns | job->width) >> SIDE_BITS)
        return measure(job, sizes);
    _Atomic(uint64_t) *kept = answers[job->routine][kiln_blas_type(job->dtype)];
    uint64_t question =
        (uint64_t)(((job->rows << SIDE_BITS | job->columns) << SIDE_BITS | job->width) << 1 | job->upper);
    int *const size[SIZES] = {&sizes->work_size, &sizes->real_size, &sizes->integer_size};
    bool known = true;
    for (int i = 0; i < SIZES; i++) {
        uint64_t answer = atomic_load_explicit(&kept[i], memory_order_relaxed);
        known &= answer >> SIZE_BITS == question;
        *size[i] = (int)(uint32_t)answer;
    }
    if (known || !measure(job, sizes))
        return known;
    for (int i = 0; i < SIZES; i++)
        atomic_store_explicit(&kept[i], question << SIZE_BITS | (uint64_t)*size[i], memory_order_relaxed);
    return true;
}

/* How a job is shared out. Each group has its own work arrays, one after another in the scratch memory. */
typedef struct sharing {
    const kiln_factor_job *job;
    workspace sizes;
    size_t work_bytes, real_bytes, group_bytes;
    int64_t groups;
    bool on_library_threads;
} sharing;

static kiln_status share_out(const kiln_factor_job *job, sharing *shared)
{
    *shared = (sharing){.job = job, .groups = 1};
    double elements = (double)job->rows * job->columns,
           work = elements * (job->width ? job->width : job->columns);
    int side = job->routine >= KILN_GEQRF ? LEAST_REFLECTED_SIDE
               : job->width               ? LEAST_SOLVED_SIDE
                                          : LEAST_FACTORED_SIDE;
    bool large = job->routine >= KILN_GEQRF ? elements >= side * side : work >= side * side * side;
    shared->on_library_threads = large && job->batches < kiln_cpu.threads && kiln_cpu_may_spread();
    if (!shared->on_library_threads && job->rows >= LEAST_SHARED_SIDE &&
        work * (double)job->batches >= (double)LEAST_GROUP_WORK * kiln_cpu.threads)
        shared->groups = job->batches < kiln_cpu.threads ? job->batches : kiln_cpu.threads;
    if (job->routine < KILN_GEQRF)
        return KILN_OK;
    workspace *w = &shared->sizes;
    if (!recall_or_measure(job, w))
        return kiln_cpu.host->fail(
            KILN_ERROR_UNSUPPORTED,
            "%s of a %d by %d matrix needs more than LAPACK's 2^31 elements of work space",
            kiln_factor_name(job->routine, job->dtype), job->rows, job->columns);
    size_t part = is_single(job) ? sizeof(float) : sizeof(double);
    /* With a column to spare, as the matrices have; and aligned, since the library's rounding can depend on
     * it. */
    size_t works = (size_t)w->work_size + (size_t)(job->rows < w->work_size ? job->rows : w->work_size);
    shared->work_bytes = kiln_cpu_round_up(works * part * (1U + is_complex(job)), KILN_CPU_ALIGNMENT);
    shared->real_bytes = kiln_cpu_round_up((size_t)w->real_size * part, KILN_CPU_ALIGNMENT);
    shared->group_bytes = shared->work_bytes + shared->real_bytes +
                          kiln_cpu_round_up((size_t)w->integer_size * sizeof(int), KILN_CPU_ALIGNMENT);
    return KILN_OK;
}

kiln_status kiln_cpu_factor_scratch(void *device KILN_CPU_UNUSED, const kiln_factor_job *job, size_t *bytes)
{
    sharing shared;
    kiln_status status = share_out(job, &shared);
    *bytes = shared.group_bytes * (size_t)shared.groups;
    return status;
}

static workspace workspace_of(const sharing *shared, int64_t group)
{
    workspace w = shared->sizes;
    char *memory = (char *)shared->job->scratch + (size_t)group * shared->group_bytes;
    w.work = memory;
    w.real = memory + shared->work_bytes;
    w.integers = (int *)(void *)(memory + shared->work_bytes + shared->real_bytes);
    return w;
}

static void run_share(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    const sharing *shared = context;
    const kiln_factor_job *job = shared->job;
    workspace w = workspace_of(shared, group);
    for (int64_t batch = job->batches * group / shared->groups;
         batch < job->batches * (group + 1) / shared->groups; batch++)
        call(job, batch, &w);
}

/* OpenMP's idle threads spin for milliseconds after a kernel, on the cores that the library's pool is about
 * to need. So they are given something to sleep on. */
static void run_with_team_asleep(kiln_group_work *work, const void *context)
{
    pthread_rwlock_t busy = PTHREAD_RWLOCK_INITIALIZER;
    pthread_rwlock_wrlock(&busy);
#pragma omp parallel num_threads(kiln_cpu.threads)
    {
        if (omp_get_thread_num() == 0)
            work(context, 0, 0);
        else
            pthread_rwlock_rdlock(&busy);
        pthread_rwlock_unlock(&busy);
    }
    pthread_rwlock_destroy(&busy);
}

static void run_on_library_threads(kiln_group_work *work, const void *context)
{
    if (kiln_openblas_has_pool())
        run_with_team_asleep(work, context);
    else
        work(context, 0, 0);
}

/* The eigenvectors of one large real matrix, by the stages of syevd in its own work space. The last stage
 * reflects each vector by itself, and gains nothing from the library's threads, so Kiln's share the vectors.
 */
typedef struct eigenproblem {
    const kiln_factor_job *job;
    workspace w;
    size_t size; /* of an element */
    char *off_diagonal, *factors, *vectors, *rest;
    int rest_size, groups;
} eigenproblem;

/* syevd would scale a matrix whose squares could leave the type's range. */
static bool suits_stages(const kiln_factor_job *job)
{
    if (job->routine != KILN_SYEVD || !job->width || is_complex(job) || job->batches > 1 ||
        job->rows < LEAST_REFLECTED_SIDE)
        return false;
    double largest = 0;
    for (int64_t n = job->rows, column = 0; column < n; column++)
        for (int64_t i = column * n + (job->upper ? 0 : column);
             i < column * n + (job->upper ? column + 1 : n); i++) {
            double size =
                fabs(is_single(job) ? ((const float *)job->a.memory)[i] : ((const double *)job->a.memory)[i]);
            largest = size > largest ? size : largest;
        }
    return largest > 0x1p-40 && largest < 0x1p40;
}

static void solve_tridiagonal(const void *context, int64_t group KILN_CPU_UNUSED, int worker KILN_CPU_UNUSED)
{
    const eigenproblem *e = context;
    const kiln_factor_job *job = e->job;
    const int *n = &job->rows, type = kiln_blas_type(job->dtype);
    stages[TRIDIAGONALISE][type](job->upper ? "U" : "L", n, job->a.memory, n, job->values.memory,
                                 e->off_diagonal, e->factors, e->rest, &e->rest_size, job->info.memory,
                                 LETTER);
    stages[DIVIDE][type]("I", n, job->values.memory, e->off_diagonal, e->vectors, n, e->rest, &e->rest_size,
                         e->w.integers, &e->w.integer_size, job->info.memory, LETTER);
}

static void reflect_vectors(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    const eigenproblem *e = context;
    const kiln_factor_job *job = e->job;
    const int *n = &job->rows;
    int first = (int)(*n * group / e->groups), count = (int)(*n * (group + 1) / e->groups) - first, info = 0;
    int room = e->rest_size / e->groups;
    stages[REFLECT][kiln_blas_type(job->dtype)]("L", job->upper ? "U" : "L", "N", n, &count, job->a.memory, n,
                                                e->factors, e->vectors + (size_t)first * (size_t)*n * e->size,
                                                n, e->rest + (size_t)(group * room) * e->size, &room, &info,
                                                LETTER, LETTER, LETTER);
}

static void run_stages(const sharing *shared)
{
    /* Each share repeats some work on the reflectors. With this many vectors it has room for the blocked form
     * of ormtr, which only reads them. */
    enum { FEWEST_VECTORS = 128 };
    const kiln_factor_job *job = shared->job;
    size_t n = (size_t)job->rows;
    eigenproblem e = {job, workspace_of(shared, 0), .size = is_single(job) ? sizeof(float) : sizeof(double)};
    e.off_diagonal = e.w.work;
    e.factors = e.off_diagonal + n * e.size;
    e.vectors = e.factors + n * e.size;
    e.rest = e.vectors + n * n * e.size;
    e.rest_size = e.w.work_size - (int)(n * (n + 2));
    e.groups = (int)kiln_lesser(job->rows / FEWEST_VECTORS, kiln_openblas_cores());
    if (shared->on_library_threads && job->rows >= LEAST_DIVIDED_SIDE)
        run_on_library_threads(solve_tridiagonal, &e);
    else
        kiln_openblas_run(kiln_cpu_run_groups, 1, solve_tridiagonal, &e);
    kiln_openblas_run(kiln_cpu_run_groups, e.groups, reflect_vectors, &e);
    memcpy(job->a.memory, e.vectors, n * n * e.size);
}

kiln_status kiln_cpu_factor(void *device KILN_CPU_UNUSED, const kiln_factor_job *job)
{
    sharing shared;
    kiln_status status = share_out(job, &shared);
    if (status != KILN_OK)
        return status;
    if (suits_stages(job))
        run_stages(&shared);
    else if (shared.on_library_threads)
        run_on_library_threads(run_share, &shared);
    else
        kiln_openblas_run(kiln_cpu_run_groups, shared.groups, run_share, &shared);
    return KILN_OK;
}
