/* Loads OpenBLAS, and cuts a product into tiles for it. */
#include "common/openblas.h"
#include "kernel/counting.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define LIBRARY "libopenblas.so.0"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANSPOSE = 111, CBLAS_TRANSPOSE = 112, OPENBLAS_USES_PTHREADS = 1 };

enum {
    /* Each tile packs its own panels of both operands, which costs a tile of this side a third of its time.
     */
    LEAST_TILE_SIDE = 64,
    /* Tiles start on a multiple of every micro-kernel's sides. */
    TILE_MULTIPLE = 16
};

#define GEMM_TYPE(name, factor)                                                                              \
    typedef void name(int order, int a_form, int b_form, int rows, int columns, int depth, factor alpha,     \
                      const void *a, int a_pitch, const void *b, int b_pitch, factor beta, void *result,     \
                      int result_pitch)
GEMM_TYPE(single_gemm, float);
GEMM_TYPE(double_gemm, double);
GEMM_TYPE(complex_gemm, const void *);

static struct {
    bool loaded;
    void *library;
    void *gemm[KILN_BLAS_TYPES];
    int (*get_threads)(void);
    void (*set_threads)(int); /* NULL unless the library has a pool of its own */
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

static void load(void)
{
    static const char *const names[] = {"cblas_sgemm", "cblas_dgemm", "cblas_cgemm", "cblas_zgemm"};
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        (void)snprintf(blas.fault, sizeof blas.fault, "%s", dlerror());
        return;
    }
    for (int type = 0; type < KILN_BLAS_TYPES; type++) {
        blas.gemm[type] = dlsym(library, names[type]);
        if (!blas.gemm[type])
            return;
    }
    int (*threading)(void) = (int (*)(void))dlsym(library, "openblas_get_parallel");
    blas.get_threads = (int (*)(void))dlsym(library, "openblas_get_num_threads");
    if (threading && threading() == OPENBLAS_USES_PTHREADS && blas.get_threads)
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

typedef struct tiling {
    const kiln_gemm_job *job;
    int64_t rows, columns; /* of a tile */
    int64_t down, across;  /* tiles in one result */
    int64_t groups;
} tiling;

static int64_t side_of(int64_t length, int64_t count)
{
    return kiln_divide_up(kiln_divide_up(length, count), TILE_MULTIPLE) * TILE_MULTIPLE;
}

/* The squarest tiles that give each core one. They depend on the machine and not on the number of threads, so
 * neither do the bits of the result. */
static tiling choose_tiles(const kiln_gemm_job *job, int64_t group_work)
{
    double work = (double)job->rows * (double)job->columns * (double)job->depth * (double)job->batches;
    int64_t groups = work < (double)(blas.cores * group_work) ? (int64_t)work / group_work : blas.cores;
    int64_t wanted = groups > job->batches ? kiln_divide_up(groups, job->batches) : 1;
    int64_t down = 1;
    int64_t across = 1;
    for (int64_t tall = 1; tall <= wanted && (tall == 1 || job->rows / tall >= LEAST_TILE_SIDE); tall++) {
        int64_t wide =
            wanted / tall < job->columns / LEAST_TILE_SIDE ? wanted / tall : job->columns / LEAST_TILE_SIDE;
        wide = wide > 0 ? wide : 1;
        bool squarer = job->rows / tall + job->columns / wide < job->rows / down + job->columns / across;
        if (tall * wide > down * across || (tall * wide == down * across && squarer)) {
            down = tall;
            across = wide;
        }
    }
    tiling tiles = {.job = job, .rows = side_of(job->rows, down), .columns = side_of(job->columns, across)};
    tiles.down = kiln_divide_up(job->rows, tiles.rows);
    tiles.across = kiln_divide_up(job->columns, tiles.columns);
    tiles.groups = groups > 1 ? groups : 1;
    return tiles;
}

static void *corner(const kiln_gemm_job *job, const kiln_matrices *matrices, int64_t batch, int64_t row,
                    int64_t column)
{
    int64_t within = matrices->transposed ? column * matrices->pitch + row : row * matrices->pitch + column;
    int64_t element = matrices->offset + batch * matrices->batch_stride + within;
    return (char *)matrices->memory + element * job->element_bytes;
}

static void multiply_tile(const tiling *tiles, int64_t number)
{
    const kiln_gemm_job *job = tiles->job;
    int64_t column = number % tiles->across * tiles->columns;
    int64_t row = number / tiles->across % tiles->down * tiles->rows;
    int64_t batch = number / tiles->across / tiles->down;
    int rows = (int)(job->rows - row < tiles->rows ? job->rows - row : tiles->rows);
    int columns = (int)(job->columns - column < tiles->columns ? job->columns - column : tiles->columns);
#define CALL(type, one, zero)                                                                                \
    ((type *)blas.gemm[kiln_blas_type(job->dtype)])(                                                         \
        CBLAS_ROW_MAJOR, job->a.transposed ? CBLAS_TRANSPOSE : CBLAS_NO_TRANSPOSE,                           \
        job->b.transposed ? CBLAS_TRANSPOSE : CBLAS_NO_TRANSPOSE, rows, columns, (int)job->depth, one,       \
        corner(job, &job->a, batch, row, 0), (int)job->a.pitch, corner(job, &job->b, batch, 0, column),      \
        (int)job->b.pitch, zero, corner(job, &job->result, batch, row, column), (int)job->result.pitch)
    if (job->dtype == KILN_F32)
        CALL(single_gemm, 1, 0);
    else if (job->dtype == KILN_F64)
        CALL(double_gemm, 1, 0);
    else
        CALL(complex_gemm, kiln_blas_one(job->dtype), kiln_blas_zero());
#undef CALL
}

static void multiply_group(const void *context, int64_t group, int worker)
{
    (void)worker;
    const tiling *tiles = context;
    int64_t count = tiles->job->batches * tiles->down * tiles->across;
    for (int64_t tile = count * group / tiles->groups; tile < count * (group + 1) / tiles->groups; tile++)
        multiply_tile(tiles, tile);
}

void kiln_openblas_multiply(const kiln_gemm_job *job, int64_t group_work, kiln_group_runner *run)
{
    tiling tiles = choose_tiles(job, group_work);
    kiln_openblas_run(run, tiles.groups, multiply_group, &tiles);
}
