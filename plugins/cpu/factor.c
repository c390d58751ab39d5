/* Factorisations through the LAPACK in OpenBLAS. A batch of matrices is shared among Kiln's threads; a few
 * large ones are left to the library's own. */
#include "kernel/counting.h"
#include "lapack.h"
#include "tiny.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Below these sides of a square the library's threads cost more than they bring: for LU, for Cholesky,
       and for QR and the iterations, which spend half their time in products with vectors. */
    LEAST_FACTORED_SIDE = 384,
    LEAST_CHOLESKY_SIDE = 512,
    LEAST_REFLECTED_SIDE = 256,
    /* Those products must also have vectors this long. */
    LEAST_REFLECTED_LENGTH = 450,
    /* Solves of this square's work stay on them if the factors were, since they are still spinning. */
    LEAST_SOLVED_SIDE = 128,
    /* Up to QR, the library keeps matrices with fewer elements than this on the calling thread by itself. */
    FEWEST_THREADED_ELEMENTS = 512,
    FEWEST_THREADED_LU_ELEMENTS = 10000,
    /* The plain loops are faster than its routines up to these sides, if real and if complex; and for right
     * sides of this many elements. */
    LONGEST_TINY_LU = 24,
    LONGEST_TINY_COMPLEX_LU = 20,
    LONGEST_TINY_CHOLESKY = 32,
    LONGEST_TINY_COMPLEX_CHOLESKY = 12,
    MOST_TINY_UNKNOWNS = 25,
    /* Each call takes a buffer under a lock, at which threads with smaller matrices than this mostly wait. */
    LEAST_SHARED_SIDE = 8,
    /* Up to this side potf2 is faster than potrf. */
    LONGEST_UNBLOCKED = 64,
    /* For one right side, trsv makes a call for each row or column of a triangle. The plugin's loop is faster
     * up to these sides, if the triangle lies by rows and if by columns. */
    LONGEST_OWN_ROWS = 4096,
    LONGEST_OWN_COLUMNS = 128,
    /* Right sides are shared out in multiples of the library's kernels, for this much work in f32 or more. */
    SHARE_MULTIPLE = 4,
    LEAST_SHARE_WORK = 1 << 18,
    /* Threads with less of each row would fight over its cache lines. */
    LEAST_SHARE_OF_ROW = 128,
    /* Multiplications that pay for a thread's wake-up. */
    LEAST_GROUP_WORK = 1 << 16,
    /* Fewer threads share a batch if their work arrays would take more than this much of its size, and more
     * than these bytes. That keeps a copy and the work arrays within the limit on scratch memory. */
    WORK_EIGHTHS = 6,
    ANY_WORK_BYTES = 1 << 19
};

kiln_lapack kiln_lapacks[KILN_BLAS_TYPES];
static atomic_bool complete;

static kiln_fortran_routine *find(int type, const char *stem, bool *found)
{
    if (!stem)
        return NULL;
    char name[16];
    snprintf(name, sizeof name, "%c%s_", "sdcz"[type], stem);
    kiln_fortran_routine *routine = (kiln_fortran_routine *)kiln_openblas_symbol(name);
    *found &= routine != NULL;
    return routine;
}

static void find_routines(void)
{
    bool found = kiln_openblas_load(kiln_cpu.host) != NULL;
    for (int type = 0; type < KILN_BLAS_TYPES; type++) {
        bool is_real = type <= kiln_blas_type(KILN_F64);
#define FIND(name, real, complex)                                                                            \
    kiln_lapacks[type].name = find(type, (const char *[]){complex, real}[is_real], &found);
        KILN_LAPACK_ROUTINES(FIND)
    }
    complete = found;
}

kiln_status kiln_cpu_factor_library(void *device KILN_CPU_UNUSED, const char **file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!complete)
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

static void call_spectral(const kiln_factor_job *job, int64_t batch, workspace *w)
{
    /* The divide-and-conquer SVD gives the same results several times as fast. */
    kiln_fortran_routine *routine =
        job->routine == KILN_GESVD ? lapack_for(job->dtype)->gesdd : lapack_for(job->dtype)->syevd;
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

kiln_real kiln_lapack_cutoff(const kiln_factor_job *job)
{
    return real_for(job,
                    is_single(job) ? fmin(fmax(job->cutoff, FLT_MIN), 1 - FLT_EPSILON / 2) : job->cutoff);
}

static void call_least_squares(const kiln_factor_job *job, int64_t batch, workspace *w)
{
    kiln_fortran_routine *routine = lapack_for(job->dtype)->gelsd;
    void *a = kiln_factor_part(&job->a, batch), *b = kiln_factor_part(&job->b, batch);
    void *values = kiln_factor_part(&job->values, batch);
    int *info = kiln_factor_part(&job->info, batch), rank = 0;
    const int *m = &job->rows, *n = &job->columns, *longer = *m > *n ? m : n;
    kiln_real cutoff = kiln_lapack_cutoff(job);
    if (is_complex(job))
        routine(m, n, &job->width, a, m, b, longer, values, &cutoff, &rank, w->work, &w->work_size, w->real,
                w->integers, info);
    else
        routine(m, n, &job->width, a, m, b, longer, values, &cutoff, &rank, w->work, &w->work_size,
                w->integers, info);
}

static bool solves(const kiln_factor_job *job)
{
    return job->routine == KILN_GETRS || job->routine == KILN_TRSM;
}

static inline bool is_tiny(const kiln_factor_job *job)
{
    if (job->routine == KILN_GETRF)
        return kiln_larger(job->rows, job->columns) <=
               (is_complex(job) ? LONGEST_TINY_COMPLEX_LU : LONGEST_TINY_LU);
    if (job->routine == KILN_POTRF)
        return job->rows <= (is_complex(job) ? LONGEST_TINY_COMPLEX_CHOLESKY : LONGEST_TINY_CHOLESKY);
    return solves(job) && job->rows * job->width <= MOST_TINY_UNKNOWNS;
}

/* Some right sides of one matrix. */
typedef struct sides {
    const void *a;
    char *b;
    int count;
} sides;

/* What lies by rows is, to the library, its transpose; and the transposed system has its triangle on the
 * right. R, the conjugate that is not transposed, is OpenBLAS's own letter. */
static void substitute_in_library(const kiln_factor_job *job, const sides *s, bool upper, bool unit)
{
    const kiln_lapack *lapack = lapack_for(job->dtype);
    const int *n = &job->rows;
    bool turned = job->b_by_rows && job->width > 1;
    const char *triangle = upper != job->a_by_rows ? "U" : "L", *diagonal = unit ? "U" : "N";
    const char *form =
        &(job->adjoint && is_complex(job) ? "RC" : "NT")[job->adjoint ^ job->a_by_rows ^ turned];
    /* trsm would copy the triangle first. */
    if (job->width == 1)
        lapack->trsv(triangle, form, diagonal, n, s->a, n, s->b, &(int){1}, LETTER, LETTER, LETTER);
    else
        lapack->trsm(turned ? "R" : "L", triangle, form, diagonal, turned ? &s->count : n,
                     turned ? n : &s->count, kiln_blas_one(job->dtype), s->a, n, s->b,
                     turned ? &job->width : n, LETTER, LETTER, LETTER, LETTER);
}

static void substitute(const kiln_factor_job *job, const sides *s, bool upper, bool unit)
{
    bool by_rows = job->a_by_rows != job->adjoint;
    int n = job->rows;
    kiln_substitution one = {
        job->dtype, s->a, s->b, n, by_rows ? n : 1, by_rows ? 1 : n, upper != job->adjoint, unit};
    if (job->width == 1 && !is_complex(job) && n <= (by_rows ? LONGEST_OWN_ROWS : LONGEST_OWN_COLUMNS))
        kiln_cpu_substitute(&one);
    else if (!is_tiny(job))
        substitute_in_library(job, s, upper, unit);
    else
        for (int column = 0; column < s->count; column++) {
            one.x = s->b + (size_t)(job->b_by_rows ? column : column * n) * element_bytes(job);
            kiln_tiny[kiln_blas_type(job->dtype)]->substitute(&one, job->adjoint,
                                                              job->b_by_rows ? job->width : 1);
        }
}

/* The library's call costs more than exchanging a few elements. */
static void exchange(const kiln_factor_job *job, const sides *s, size_t row, size_t other)
{
    int across = job->b_by_rows ? 1 : job->rows;
    size_t size = element_bytes(job), down = size * (size_t)(job->b_by_rows ? job->width : 1);
    char *x = s->b + row * down, *y = s->b + other * down, held[sizeof(float)];
    if (job->width > 1)
        lapack_for(job->dtype)->swap(&s->count, x, &across, y, &across);
    for (size_t at = 0; job->width == 1 && at < size; at += sizeof held) {
        memcpy(held, x + at, sizeof held);
        memcpy(x + at, y + at, sizeof held);
        memcpy(y + at, held, sizeof held);
    }
}

static inline bool is_unthreaded(const kiln_factor_job *job)
{
    if (is_tiny(job) ||
        (job->routine == KILN_GETRF && job->rows * job->columns < FEWEST_THREADED_LU_ELEMENTS))
        return true;
    int64_t others = solves(job) && !(job->width == 1 && is_complex(job)) ? job->width : job->columns;
    return job->routine <= KILN_ORGQR && job->rows * others < FEWEST_THREADED_ELEMENTS;
}

/* getrs takes nothing that lies by rows, and starts its threads at any size. So its three steps are here too.
 */
static void solve(const kiln_factor_job *job, int64_t batch, int first, int count)
{
    size_t skipped = (size_t)first * (size_t)(job->b_by_rows ? 1 : job->rows) * element_bytes(job);
    sides s = {kiln_factor_part(&job->a, batch),
               (char *)job->b.memory + (size_t)batch * job->b.pitch + skipped, count};
    if (job->routine == KILN_TRSM) {
        substitute(job, &s, job->upper, job->unit);
        return;
    }
    const int *pivots = (const void *)((char *)job->values.memory + (size_t)batch * job->values.pitch);
    const int *n = &job->rows;
    if (job->width > 1 && !job->a_by_rows && !job->b_by_rows && !is_unthreaded(job)) {
        lapack_for(job->dtype)->getrs("N", n, &count, s.a, n, pivots, s.b, n, &(int){0}, LETTER);
        return;
    }
    for (size_t row = 0; row < (size_t)*n; row++)
        if ((size_t)pivots[row] != row + 1)
            exchange(job, &s, row, (size_t)pivots[row] - 1);
    substitute(job, &s, false, true);
    substitute(job, &s, true, false);
}

/* With so few columns geqrf and orgqr would only look up their block sizes, and then call these. */
static __attribute__((noinline)) void reflect_unblocked(const kiln_factor_job *job, int64_t batch)
{
    _Alignas(KILN_CPU_ALIGNMENT) double work[2 * FEWEST_THREADED_ELEMENTS];
    void *a = kiln_factor_part(&job->a, batch), *values = kiln_factor_part(&job->values, batch);
    int *info = kiln_factor_part(&job->info, batch);
    const int *m = &job->rows, *n = &job->columns;
    if (job->routine == KILN_GEQRF)
        lapack_for(job->dtype)->geqr2(m, n, a, m, values, work, info);
    else
        lapack_for(job->dtype)->org2r(m, n, &job->width, a, m, values, work, info);
}

static bool needs_scratch(const kiln_factor_job *job)
{
    return job->routine >= KILN_GEQRF && !is_unthreaded(job);
}

/* For a job that needs none. */
static inline void call_direct(const kiln_factor_job *job, int64_t batch)
{
    const kiln_lapack *lapack = lapack_for(job->dtype);
    void *a = kiln_factor_part(&job->a, batch);
    const int *m = &job->rows;
    const kiln_tiny_loops *tiny = kiln_tiny[kiln_blas_type(job->dtype)];
    int *info = kiln_factor_part(&job->info, batch);
    if (solves(job))
        solve(job, batch, 0, job->width);
    else if (is_tiny(job))
        *info = job->routine == KILN_POTRF
                    ? tiny->cholesky(a, *m, job->upper)
                    : tiny->lu(a, *m, job->columns, kiln_factor_part(&job->values, batch));
    else if (job->routine == KILN_POTRF)
        (*m <= LONGEST_UNBLOCKED ? lapack->potf2 : lapack->potrf)(job->upper ? "U" : "L", m, a, m, info,
                                                                  LETTER);
    else if (job->routine == KILN_GETRF)
        lapack->getrf(m, &job->columns, a, m, kiln_factor_part(&job->values, batch), info);
    else
        reflect_unblocked(job, batch);
}

static void call(const kiln_factor_job *job, int64_t batch, workspace *w)
{
    void *a = kiln_factor_part(&job->a, batch), *values = kiln_factor_part(&job->values, batch);
    int *info = kiln_factor_part(&job->info, batch);
    const int *m = &job->rows, *n = &job->columns;
    if (!needs_scratch(job))
        call_direct(job, batch);
    else if (job->routine == KILN_GEQRF)
        lapack_for(job->dtype)->geqrf(m, n, a, m, values, w->work, &w->work_size, info);
    else if (job->routine == KILN_ORGQR)
        lapack_for(job->dtype)->orgqr(m, n, &job->width, a, m, values, w->work, &w->work_size, info);
    else if (job->routine == KILN_GELSD)
        call_least_squares(job, batch, w);
    else
        call_spectral(job, batch, w);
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
        reals = !is_complex(job)  ? 0
                : job->width == 0 ? 7 * n
                                  : n * (m >= 2 * n ? 5 * n + 7 : 2 * m + 3 * n + 7);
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
    int64_t groups, shares; /* if there are several shares of the right sides, each is a group */
    bool on_library_threads, staged;
} sharing;

/* With a margin, as the matrices have; and aligned, since the library's rounding can depend on it. */
static void lay_out_work(sharing *shared)
{
    const kiln_factor_job *job = shared->job;
    const workspace *w = &shared->sizes;
    size_t works = (size_t)w->work_size + (size_t)kiln_lesser(job->rows, job->columns);
    shared->work_bytes = kiln_cpu_round_up(works * element_bytes(job), KILN_CPU_ALIGNMENT);
    shared->real_bytes = kiln_cpu_round_up((size_t)w->real_size * real_bytes(job), KILN_CPU_ALIGNMENT);
    shared->group_bytes = shared->work_bytes + shared->real_bytes +
                          kiln_cpu_round_up((size_t)w->integer_size * sizeof(int), KILN_CPU_ALIGNMENT);
}

static kiln_status share_out(const kiln_factor_job *job, sharing *shared)
{
    *shared = (sharing){.job = job, .groups = 1, .shares = 1};
    double elements = (double)job->rows * job->columns,
           work = elements * (job->width ? job->width : job->columns);
    int side = solves(job)                  ? LEAST_SOLVED_SIDE
               : job->routine == KILN_POTRF ? LEAST_CHOLESKY_SIDE
                                            : LEAST_FACTORED_SIDE;
    bool large = job->routine >= KILN_GEQRF
                     ? elements >= LEAST_REFLECTED_SIDE * LEAST_REFLECTED_SIDE &&
                           kiln_larger(job->rows, job->columns) >= LEAST_REFLECTED_LENGTH
                     : work >= side * side * side &&
                           (!solves(job) || (job->rows >= LEAST_FACTORED_SIDE && job->width > 1));
    shared->on_library_threads = large && job->batches < kiln_cpu.threads && kiln_cpu_may_spread();
    if (!shared->on_library_threads && (job->rows >= LEAST_SHARED_SIDE || is_tiny(job)) &&
        work * (double)job->batches >= (double)LEAST_GROUP_WORK * kiln_cpu.threads)
        shared->groups = job->batches < kiln_cpu.threads ? job->batches : kiln_cpu.threads;
    if (solves(job) && !large && job->batches < kiln_openblas_cores()) {
        double worth = work * kiln_blas_cost(job->dtype) / LEAST_SHARE_WORK;
        int64_t most = kiln_lesser(kiln_openblas_cores() / job->batches,
                                   job->width / (job->b_by_rows ? LEAST_SHARE_OF_ROW : SHARE_MULTIPLE));
        shared->shares = (int64_t)fmax(fmin(worth, (double)most), 1);
        shared->groups = shared->shares > 1 ? shared->shares * job->batches : shared->groups;
    }
    if (!needs_scratch(job))
        return KILN_OK;
    if (job->routine != KILN_GELSY && !recall_or_measure(job, &shared->sizes))
        return kiln_cpu.host->fail(
            KILN_ERROR_UNSUPPORTED,
            "%s of a %d by %d matrix needs more than LAPACK's 2^31 elements of work space",
            kiln_factor_name(job->routine, job->dtype), job->rows, job->columns);
    shared->group_bytes = kiln_staged_bytes(job);
    shared->staged = shared->group_bytes > 0;
    if (!shared->staged)
        lay_out_work(shared);
    double bytes = elements * (double)job->batches * (double)element_bytes(job);
    double room = fmax(bytes * WORK_EIGHTHS / 8, ANY_WORK_BYTES);
    shared->groups = (int64_t)fmax(fmin((double)shared->groups, room / (double)shared->group_bytes), 1);
    return KILN_OK;
}

kiln_status kiln_cpu_factor_scratch(void *device KILN_CPU_UNUSED, const kiln_factor_job *job, size_t *bytes)
{
    *bytes = 0;
    if (!needs_scratch(job))
        return KILN_OK;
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
        if (shared->staged)
            kiln_staged_run(job, batch, w.work, shared->on_library_threads);
        else
            call(job, batch, &w);
}

static void solve_share(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    const sharing *shared = context;
    int64_t width = shared->job->width, share = group % shared->shares,
            runs = kiln_divide_up(width, SHARE_MULTIPLE);
    int64_t first = runs * share / shared->shares * SHARE_MULTIPLE;
    int64_t end = share + 1 == shared->shares ? width : runs * (share + 1) / shared->shares * SHARE_MULTIPLE;
    solve(shared->job, group / shared->shares, (int)first, (int)(end - first));
}

void kiln_lapack_run(bool on_library_threads, kiln_group_work *work, const void *context)
{
    if (!on_library_threads)
        kiln_openblas_run(kiln_cpu_run_groups, 1, work, context);
    else if (kiln_openblas_has_pool())
        kiln_cpu_run_with_team_asleep(work, context);
    else
        work(context, 0, 0);
}

static __attribute__((noinline)) kiln_status run_shared(const kiln_factor_job *job, bool unthreaded)
{
    sharing shared;
    kiln_status status = share_out(job, &shared);
    if (status != KILN_OK)
        return status;
    if (shared.groups > 1)
        kiln_openblas_run(kiln_cpu_run_groups, shared.groups, shared.shares > 1 ? solve_share : run_share,
                          &shared);
    else if (unthreaded || (shared.staged && !shared.on_library_threads))
        run_share(&shared, 0, 0);
    else
        kiln_lapack_run(shared.on_library_threads, run_share, &shared);
    return KILN_OK;
}

kiln_status kiln_cpu_factor(void *device KILN_CPU_UNUSED, const kiln_factor_job *job)
{
    bool unthreaded = is_unthreaded(job);
    if (!unthreaded || job->batches > 1)
        return run_shared(job, unthreaded);
    call_direct(job, 0);
    return KILN_OK;
}
