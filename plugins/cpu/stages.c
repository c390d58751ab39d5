/* Eigenvectors and least squares by the stages of LAPACK's drivers. Called one by one they need half the work
 * space, and the last, which treats each column by itself, can be shared among Kiln's threads. */
#include "kernel/counting.h"
#include "lapack.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    /* Each share repeats some work on the reflectors, which this many columns repay. Matrices of this side
     * also take the blocked forms of ormtr and ormbr, which only read the reflectors, so threads may share
     * them. */
    FEWEST_COLUMNS = 128,
    /* Below this side the library's threads cost the first stages of a real eigenproblem more than they
     * bring.
     */
    LEAST_DIVIDED_SIDE = 600,
    /* The width of LAPACK's blocks of reflectors, and the elements of their triangle. */
    BLOCK = 32,
    BLOCK_TRIANGLE = 65 * 64,
    /* The side of the smallest problems in its divide and conquer. */
    LEAF = 25
};

/* One matrix of a job, and the work space that has been handed out for it. */
typedef struct task {
    const kiln_factor_job *job;
    const kiln_lapack *lapack, *real_lapack;
    char *a, *b, *values;
    int *info;
    size_t size, part; /* of an element, and of a real number */
    char *memory;      /* NULL while it is only measured */
    size_t taken;
    bool on_library_threads;
} task;

static void *take(task *t, int64_t count, size_t size)
{
    size_t start = t->taken;
    t->taken += kiln_cpu_round_up((size_t)count * size, KILN_CPU_ALIGNMENT);
    return t->memory ? t->memory + start : NULL;
}

static double largest_of(const task *t, const void *reals, size_t count)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        double size = fabs(real_at(t->job, reals, i));
        largest = size > largest ? size : largest;
    }
    return largest;
}

/* Multiplies a matrix by `to` / `from`, with no overflow on the way. */
static void rescale(const task *t, const kiln_lapack *lapack, void *matrix, int rows, int columns, int pitch,
                    double from, double to)
{
    kiln_real divisor = real_for(t->job, from), factor = real_for(t->job, to);
    if (from != to)
        lapack->lascl("G", &(int){0}, &(int){0}, &divisor, &factor, &rows, &columns, matrix, &pitch,
                      &(int){0}, LETTER);
}

/* Divides a matrix whose squares could leave the type's range by a power of two, and returns that. */
static double moderate(const task *t, void *matrix, int rows, int columns)
{
    double largest = largest_of(t, matrix, (size_t)rows * (size_t)columns * (t->size / t->part));
    double scale = largest == 0 || (largest > 0x1p-40 && largest < 0x1p40) ? 1 : ldexp(1, ilogb(largest));
    rescale(t, t->lapack, matrix, rows, columns, rows, scale, 1);
    return scale;
}

static double epsilon_of(const task *t)
{
    return is_single(t->job) ? FLT_EPSILON : DBL_EPSILON;
}

/* The stages of syevd. While stedc writes the vectors over the matrix, its reflectors wait in a packed
 * triangle. Then they move to stedc's work space, and the triangle's room serves ormtr. */
typedef struct eigenproblem {
    const task *t;
    char *off_diagonal, *factors, *triangle, *square;
    int *integers, groups;
} eigenproblem;

static eigenproblem plan_eigenproblem(task *t)
{
    int64_t n = t->job->rows;
    eigenproblem e = {t, .groups = (int)kiln_lesser(n / FEWEST_COLUMNS, kiln_openblas_cores())};
    e.off_diagonal = take(t, n, t->part);
    e.factors = take(t, n, t->size);
    e.triangle = take(t, n * (n + 1) / 2, t->size);
    e.square = take(t, n * (n + 5), t->size);
    e.integers = take(t, 6 * n, sizeof(int));
    return e;
}

static void solve_tridiagonal(const void *context, int64_t group KILN_CPU_UNUSED, int worker KILN_CPU_UNUSED)
{
    const eigenproblem *e = context;
    const task *t = e->t;
    const char *triangle = t->job->upper ? "U" : "L";
    int n = t->job->rows, room = n * (n + 5);
    t->lapack->sytrd(triangle, &n, t->a, &n, t->values, e->off_diagonal, e->factors, e->square, &room,
                     t->info, LETTER);
    t->lapack->trttp(triangle, &n, t->a, &n, e->triangle, t->info, LETTER);
    /* The vectors are real so far, and those of a complex matrix fit the second half of the square. */
    char *vectors = is_complex(t->job) ? e->square + (size_t)room * t->part : t->a;
    t->real_lapack->stedc("I", &n, t->values, e->off_diagonal, vectors, &n, e->square, &room, e->integers,
                          &(int){6 * n}, t->info, LETTER);
    if (is_complex(t->job))
        t->lapack->lacp2("A", &n, &n, vectors, &n, t->a, &n, LETTER);
    t->lapack->tpttr(triangle, &n, e->triangle, e->square, &n, &(int){0}, LETTER);
}

static void reflect_vectors(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    const eigenproblem *e = context;
    const task *t = e->t;
    int n = t->job->rows, room = n * (n + 1) / 2 / e->groups;
    int first = (int)(n * group / e->groups), count = (int)(n * (group + 1) / e->groups) - first;
    t->lapack->ormtr("L", t->job->upper ? "U" : "L", "N", &n, &count, e->square, &n, e->factors,
                     t->a + (size_t)(first * n) * t->size, &n, e->triangle + (size_t)(group * room) * t->size,
                     &room, &(int){0}, LETTER, LETTER, LETTER);
}

static void find_eigenvectors(task *t)
{
    eigenproblem e = plan_eigenproblem(t);
    if (!t->memory)
        return;
    int n = t->job->rows;
    double scale = moderate(t, t->a, n, n);
    kiln_lapack_run(t->on_library_threads && (is_complex(t->job) || n >= LEAST_DIVIDED_SIDE),
                    solve_tridiagonal, &e);
    kiln_openblas_run(kiln_cpu_run_groups, e.groups, reflect_vectors, &e);
    rescale(t, t->real_lapack, t->values, n, 1, n, 1, scale);
}

/* The stages of gelsd. The right sides go through the last ones a block at a time. */
typedef struct least_squares {
    const task *t;
    int least, longer;
    char *off_diagonal, *left_factors, *right_factors;
    /* lasda's compact form of the singular vectors, under its own names. */
    char *u, *vt, *difl, *difr, *z, *poles, *givnum, *c, *s;
    int *k, *givptr, *givcol, *perm;
    /* Each group has `room` elements, of which a block takes the first, and its integers. */
    int groups, blocks, room;
    char *work;
    int *integers;
} least_squares;

enum { INTEGERS_PER_VALUE = 7 };

/* As few blocks as keep the whole work space below the size of the matrix. */
static void plan_blocks(task *t, least_squares *l)
{
    enum { SIXTEENTHS_OF_MATRIX = 14, NARROWEST = 16 };
    int64_t k = l->least, width = t->job->width, elements = k * l->longer;
    int64_t groups = kiln_lesser(kiln_lesser(k, width) / FEWEST_COLUMNS, kiln_openblas_cores());
    int64_t spare = elements / 16 * SIXTEENTHS_OF_MATRIX - (int64_t)(t->taken / t->size);
    /* A complex lalsa also wants a real copy of its block, and three of each leaf's part. */
    int64_t each_column = is_complex(t->job) ? k + kiln_larger(k / 2 + 2, 2 * LEAF) : k;
    int64_t widest = kiln_larger(spare / groups / each_column - INTEGERS_PER_VALUE, NARROWEST);
    l->groups = (int)groups;
    l->blocks = (int)(groups * kiln_divide_up(width, groups * widest));
    int64_t columns = kiln_divide_up(width, l->blocks);
    int64_t room = kiln_larger(each_column * columns + k, BLOCK * columns + BLOCK_TRIANGLE);
    l->room = (int)kiln_cpu_round_up((size_t)kiln_larger(room, BLOCK * (k + l->longer) / groups),
                                     KILN_CPU_ALIGNMENT);
    l->work = take(t, groups * l->room, t->size);
    l->integers = take(t, groups * INTEGERS_PER_VALUE * k, sizeof(int));
}

static least_squares plan_least_squares(task *t)
{
    int64_t k = kiln_lesser(t->job->rows, t->job->columns);
    int64_t tree = k * (ilogb((double)k / (LEAF + 1)) + 1);
    least_squares l = {t, (int)k, (int)kiln_larger(t->job->rows, t->job->columns),
                       .off_diagonal = take(t, k, t->part)};
    l.left_factors = take(t, k, t->size);
    l.right_factors = take(t, k, t->size);
    l.u = take(t, k * LEAF, t->part);
    l.vt = take(t, k * (LEAF + 1), t->part);
    l.difl = take(t, tree, t->part);
    l.difr = take(t, 2 * tree, t->part);
    l.z = take(t, tree, t->part);
    l.poles = take(t, 2 * tree, t->part);
    l.givnum = take(t, 2 * tree, t->part);
    l.c = take(t, k, t->part);
    l.s = take(t, k, t->part);
    l.k = take(t, k, sizeof(int));
    l.givptr = take(t, k, sizeof(int));
    l.givcol = take(t, 2 * tree, sizeof(int));
    l.perm = take(t, tree, sizeof(int));
    plan_blocks(t, &l);
    return l;
}

/* A wide matrix has a lower bidiagonal form. lasda takes the upper one that it is when read backwards. */
static void reverse_if_wide(const task *t, const kiln_lapack *lapack, char *elements, int count, size_t size)
{
    if (t->job->rows < t->job->columns)
        lapack->swap(&(int){count / 2}, elements, &(int){1}, elements + (size_t)(count - count / 2) * size,
                     &(int){-1});
}

static void decompose_bidiagonal(const void *context, int64_t group KILN_CPU_UNUSED,
                                 int worker KILN_CPU_UNUSED)
{
    const least_squares *l = context;
    const task *t = l->t;
    const int *m = &t->job->rows, *k = &l->least;
    t->lapack->gebrd(m, &t->job->columns, t->a, m, t->values, l->off_diagonal, l->left_factors,
                     l->right_factors, l->work, &(int){l->groups * l->room}, t->info);
    reverse_if_wide(t, t->real_lapack, t->values, *k, t->part);
    reverse_if_wide(t, t->real_lapack, l->off_diagonal, *k - 1, t->part);
    /* lasda divides by the largest element of each part, so none may be all zeros. */
    double least = epsilon_of(t) / 2 *
                   fmax(largest_of(t, t->values, (size_t)*k), largest_of(t, l->off_diagonal, (size_t)*k - 1));
    if (least == 0)
        return;
    for (size_t i = 0; i < (size_t)*k; i++)
        if (fabs(real_at(t->job, t->values, i)) < least)
            memcpy(t->values + i * t->part, (kiln_real[]){real_for(t->job, least)}, t->part);
    t->real_lapack->lasda(&(int){1}, &(int){LEAF}, k, &(int){0}, t->values, l->off_diagonal, l->u, k, l->vt,
                          l->k, l->difl, l->difr, l->z, l->poles, l->givptr, l->givcol, k, l->perm, l->givnum,
                          l->c, l->s, l->work, l->integers, t->info);
}

/* Applies the inverse of the bidiagonal form, without the values that are cut off, to `count` columns. */
static void undo_bidiagonal(const least_squares *l, char *b, int count, char *block, int *integers)
{
    const task *t = l->t;
    const int *k = &l->least, *pitch = &l->longer;
    char *work = block + (size_t)*k * (size_t)count * t->size;
    double cutoff = t->job->cutoff * largest_of(t, t->values, (size_t)*k);
    for (int back = 0; back < 2; back++) {
        for (size_t row = 0; back && row < (size_t)*k; row++) {
            double value = real_at(t->job, t->values, row);
            if (fabs(value) > cutoff)
                rescale(t, t->lapack, block + row * t->size, 1, count, *k, value, 1);
            else
                t->lapack->laset("A", &(int){1}, &count, kiln_blas_zero(), kiln_blas_zero(),
                                 block + row * t->size, k, LETTER);
        }
        t->lapack->lalsa(&back, &(int){LEAF}, k, &count, back ? block : b, back ? k : pitch, back ? b : block,
                         back ? pitch : k, l->u, k, l->vt, l->k, l->difl, l->difr, l->z, l->poles, l->givptr,
                         l->givcol, k, l->perm, l->givnum, l->c, l->s, work, integers, &(int){0});
    }
}

static void reverse_columns(const least_squares *l, char *b, int count)
{
    for (size_t column = 0; column < (size_t)count; column++)
        reverse_if_wide(l->t, l->t->lapack, b + column * (size_t)l->longer * l->t->size, l->least,
                        l->t->size);
}

static void solve_blocks(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    const least_squares *l = context;
    const task *t = l->t;
    const int *m = &t->job->rows, *n = &t->job->columns;
    char *work = l->work + (size_t)(group * l->room) * t->size;
    for (int64_t block = group; block < l->blocks; block += l->groups) {
        int64_t first = t->job->width * block / l->blocks;
        int count = (int)(t->job->width * (block + 1) / l->blocks - first);
        char *b = t->b + (size_t)(first * l->longer) * t->size;
        t->lapack->ormbr("Q", "L", is_complex(t->job) ? "C" : "T", m, &count, n, t->a, m, l->left_factors, b,
                         &l->longer, work, &l->room, &(int){0}, LETTER, LETTER, LETTER);
        reverse_columns(l, b, count);
        undo_bidiagonal(l, b, count, work, l->integers + group * INTEGERS_PER_VALUE * l->least);
        reverse_columns(l, b, count);
        t->lapack->ormbr("P", "L", "N", n, &count, m, t->a, m, l->right_factors, b, &l->longer, work,
                         &l->room, &(int){0}, LETTER, LETTER, LETTER);
    }
}

static void solve_by_spectrum(task *t)
{
    least_squares l = plan_least_squares(t);
    if (!t->memory)
        return;
    const kiln_factor_job *job = t->job;
    double a_scale = moderate(t, t->a, job->rows, job->columns),
           b_scale = moderate(t, t->b, l.longer, job->width);
    kiln_lapack_run(t->on_library_threads, decompose_bidiagonal, &l);
    if (largest_of(t, t->values, (size_t)l.least) == 0)
        memset(t->b, 0, (size_t)l.longer * (size_t)job->width * t->size);
    else if (*t->info == 0)
        kiln_openblas_run(kiln_cpu_run_groups, l.groups, solve_blocks, &l);
    rescale(t, t->lapack, t->b, job->columns, job->width, l.longer, a_scale, b_scale);
}

/* gelsy, and a look at the corner of the pivoted QR factors that it took for zero. */
typedef struct pivoting {
    const task *t;
    char *work, *real;
    int *order, room, longer;
} pivoting;

/* The first element is no larger than the largest singular value, and the corner's norm no smaller than the
 * largest of those cut off. The corner must also be no more than rounding, or it would turn the vectors. */
static bool is_corner_negligible(const pivoting *p, int rank)
{
    const task *t = p->t;
    size_t m = (size_t)t->job->rows, parts = t->size / t->part;
    double squares = 0;
    for (size_t column = (size_t)rank; column < (size_t)t->job->columns; column++)
        for (size_t i = (size_t)rank * parts; i < (column < m ? column + 1 : m) * parts; i++) {
            double value = real_at(t->job, t->a, column * m * parts + i);
            squares += value * value;
        }
    return sqrt(squares) <= fmin(t->job->cutoff, p->longer * epsilon_of(t)) * largest_of(t, t->a, parts);
}

static void call_gelsy(const void *context, int64_t group KILN_CPU_UNUSED, int worker KILN_CPU_UNUSED)
{
    const pivoting *p = context;
    const task *t = p->t;
    const int *m = &t->job->rows, *n = &t->job->columns, *width = &t->job->width;
    kiln_real cutoff = kiln_lapack_cutoff(t->job);
    int rank = 0;
    memset(p->order, 0, (size_t)*n * sizeof(int));
    if (is_complex(t->job))
        t->lapack->gelsy(m, n, width, t->a, m, t->b, &p->longer, p->order, &cutoff, &rank, p->work, &p->room,
                         p->real, t->info);
    else
        t->lapack->gelsy(m, n, width, t->a, m, t->b, &p->longer, p->order, &cutoff, &rank, p->work, &p->room,
                         t->info);
    *t->info = !is_corner_negligible(p, rank);
}

static void solve_by_pivoting(task *t)
{
    const kiln_factor_job *job = t->job;
    pivoting p = {t, .longer = (int)kiln_larger(job->rows, job->columns)};
    p.room = (BLOCK + 4) * ((int)kiln_larger(p.longer, job->width) + 1) + BLOCK_TRIANGLE;
    p.work = take(t, p.room + p.longer, t->size);
    p.real = take(t, 2 * (int64_t)job->columns, t->part);
    p.order = take(t, job->columns, sizeof(int));
    if (!t->memory)
        return;
    double scale = moderate(t, t->a, job->rows, job->columns);
    kiln_lapack_run(t->on_library_threads, call_gelsy, &p);
    rescale(t, t->lapack, t->b, job->columns, job->width, p.longer, scale, 1);
}

/* With no memory it only measures. */
static size_t go_through(const kiln_factor_job *job, int64_t batch, void *memory, bool on_library_threads)
{
    task t = {.job = job,
              .lapack = lapack_for(job->dtype),
              .real_lapack = lapack_for(is_single(job) ? KILN_F32 : KILN_F64),
              .a = (char *)job->a.memory + (size_t)batch * job->a.pitch,
              .b = kiln_factor_part(&job->b, batch),
              .values = (char *)job->values.memory + (size_t)batch * job->values.pitch,
              .info = kiln_factor_part(&job->info, batch),
              .size = element_bytes(job),
              .part = real_bytes(job),
              .memory = memory,
              .on_library_threads = on_library_threads};
    if (job->routine == KILN_SYEVD)
        find_eigenvectors(&t);
    else if (job->routine == KILN_GELSD)
        solve_by_spectrum(&t);
    else
        solve_by_pivoting(&t);
    return t.taken;
}

size_t kiln_staged_bytes(const kiln_factor_job *job)
{
    /* Where one side is twice the other, gelsd does better to start with a QR factorisation. */
    int64_t least = kiln_lesser(job->rows, job->columns), longer = kiln_larger(job->rows, job->columns);
    bool suits = kiln_lesser(least, job->width) >= FEWEST_COLUMNS && longer < 2 * least;
    bool staged =
        job->routine == KILN_GELSY || (suits && (job->routine == KILN_SYEVD || job->routine == KILN_GELSD));
    return staged ? go_through(job, 0, NULL, false) : 0;
}

void kiln_staged_run(const kiln_factor_job *job, int64_t batch, void *memory, bool on_library_threads)
{
    go_through(job, batch, memory, on_library_threads);
}
