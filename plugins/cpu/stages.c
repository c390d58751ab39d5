/* Eigenvectors, singular vectors and least squares by the stages of LAPACK's drivers. Called one by one they
 * need half the work space or less, and the last, which treats each column by itself, can be shared among
 * threads. */
#include "kernel/counting.h"
#include "vector_tree.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    /* Each share repeats some work on the reflectors, which this many columns repay. Matrices of this side
     * also take the blocked forms of ormtr and ormbr, which only read the reflectors, so threads may share
     * them. */
    FEWEST_COLUMNS = 128,
    /* The width of LAPACK's blocks of reflectors, and the elements of their triangle. */
    BLOCK = 32,
    BLOCK_TRIANGLE = 65 * 64,
    /* From this side on gesdd and gelsd could pass the limit on scratch memory. */
    LEAST_STAGED_SVD = 96,
    /* Where one side is this many times the other, it is better to start with a QR factorisation. */
    SHORTENED_MULTIPLE = 2,
    /* And from this many on, gesdd's work space is less than the matrix. */
    ROOMY_MULTIPLE = 6
};

/* One matrix of a job, and the work space that has been handed out for it. */
typedef struct task {
    const kiln_factor_job *job;
    const kiln_lapack *lapack, *real_lapack;
    char *a, *b, *c, *values;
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

static void run_stage(const task *t, kiln_group_work *work, const void *context)
{
    if (t->on_library_threads)
        work(context, 0, 0);
    else
        kiln_lapack_run(false, work, context);
}

/* After a stage on the library's pool its threads spin, and would keep Kiln's from the cores. */
static void run_shares(const task *t, int groups, kiln_group_work *work, const void *context)
{
    if (t->on_library_threads && kiln_openblas_has_pool())
        kiln_openblas_run_on_pool(groups, work, context);
    else
        kiln_openblas_run(kiln_cpu_run_groups, groups, work, context);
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
    run_stage(t, solve_tridiagonal, &e);
    run_shares(t, e.groups, reflect_vectors, &e);
    rescale(t, t->real_lapack, t->values, n, 1, n, 1, scale);
}

/* The stages of gelsd and gesdd. The matrix is made bidiagonal, and the singular vectors of that stay in
 * their tree. The right sides, or the columns of the identity, then go through them. */
typedef struct spectrum {
    const task *t;
    int least, longer;
    /* What is made bidiagonal: the matrix, or the triangle of its QR factors if there are `tall_factors`. */
    char *matrix, *tall_factors;
    int rows;
    char *off_diagonal, *left_factors, *right_factors;
    kiln_vector_tree tree;
    int *order, *integers; /* the places of the values from the largest down; and lasda's work space */
    int groups, room;      /* each group has `room` elements of `work` */
    char *work;
} spectrum;

/* As many columns at a time as keep the whole work space below the size of the matrix. */
static void plan_work(task *t, spectrum *l)
{
    enum { SIXTEENTHS_OF_MATRIX = 12, NARROWEST = 16, SPARE_COLUMNS = KILN_TREE_PANEL + 2 };
    int64_t k = l->least, width = t->job->width, elements = k * l->longer;
    int64_t groups =
        kiln_lesser(kiln_larger(kiln_lesser(k, width) / FEWEST_COLUMNS, 1), kiln_openblas_cores());
    int64_t spare = elements / 16 * SIXTEENTHS_OF_MATRIX - (int64_t)(t->taken / t->size);
    int64_t widest = kiln_larger(spare / groups / k - SPARE_COLUMNS, NARROWEST);
    int64_t columns = kiln_divide_up(width, groups);
    l->groups = (int)groups;
    l->tree.most_columns = (int)kiln_lesser(widest, columns);
    int64_t room = kiln_larger(k * (l->tree.most_columns + SPARE_COLUMNS), BLOCK * columns + BLOCK_TRIANGLE);
    l->room = (int)kiln_cpu_round_up((size_t)kiln_larger(room, BLOCK * (l->rows + t->job->columns) / groups),
                                     KILN_CPU_ALIGNMENT);
    l->work = take(t, groups * l->room, t->size);
}

static kiln_vector_tree plan_tree(task *t, int64_t k)
{
    int64_t all_levels = k * (ilogb((double)k / (KILN_TREE_LEAF + 1)) + 1);
    kiln_vector_tree tree = {t->job, (int)k, .u = take(t, k * KILN_TREE_LEAF, t->part)};
    tree.vt = take(t, k * (KILN_TREE_LEAF + 1), t->part);
    tree.difl = take(t, all_levels, t->part);
    tree.difr = take(t, 2 * all_levels, t->part);
    tree.z = take(t, all_levels, t->part);
    tree.poles = take(t, 2 * all_levels, t->part);
    tree.givnum = take(t, 2 * all_levels, t->part);
    tree.c = take(t, k, t->part);
    tree.s = take(t, k, t->part);
    tree.k = take(t, k, sizeof(int));
    tree.givptr = take(t, k, sizeof(int));
    tree.givcol = take(t, 2 * all_levels, sizeof(int));
    tree.perm = take(t, all_levels, sizeof(int));
    return tree;
}

static spectrum plan_spectrum(task *t)
{
    enum { INTEGERS_PER_VALUE = 7 };
    int64_t k = kiln_lesser(t->job->rows, t->job->columns);
    spectrum l = {t, (int)k, (int)kiln_larger(t->job->rows, t->job->columns), t->a, .rows = t->job->rows};
    if (l.rows >= SHORTENED_MULTIPLE * k) {
        l.rows = l.least;
        l.matrix = take(t, k * k + k, t->size);
        l.tall_factors = take(t, k, t->size);
    }
    l.off_diagonal = take(t, k, t->part);
    l.left_factors = take(t, k, t->size);
    l.right_factors = take(t, k, t->size);
    l.tree = plan_tree(t, k);
    l.order = take(t, k, sizeof(int));
    l.integers = take(t, INTEGERS_PER_VALUE * k, sizeof(int));
    plan_work(t, &l);
    return l;
}

/* A wide matrix has a lower bidiagonal form. lasda takes the upper one that it is when read backwards. */
static void reverse_if_wide(const task *t, const kiln_lapack *lapack, char *elements, int count, size_t size)
{
    if (t->job->rows < t->job->columns)
        lapack->swap(&(int){count / 2}, elements, &(int){1}, elements + (size_t)(count - count / 2) * size,
                     &(int){-1});
}

static void make_bidiagonal(const void *context, int64_t group KILN_CPU_UNUSED, int worker KILN_CPU_UNUSED)
{
    const spectrum *l = context;
    const task *t = l->t;
    const int *m = &t->job->rows, *n = &t->job->columns, room = l->groups * l->room;
    if (l->tall_factors) {
        t->lapack->geqrf(m, n, t->a, m, l->tall_factors, l->work, &room, t->info);
        memset(l->matrix, 0, (size_t)(*n * *n) * t->size);
        t->lapack->lacpy("U", n, n, t->a, m, l->matrix, n, LETTER);
    }
    t->lapack->gebrd(&l->rows, n, l->matrix, &l->rows, t->values, l->off_diagonal, l->left_factors,
                     l->right_factors, l->work, &room, t->info);
    reverse_if_wide(t, t->real_lapack, t->values, l->least, t->part);
    reverse_if_wide(t, t->real_lapack, l->off_diagonal, l->least - 1, t->part);
}

/* lasda divides by the largest element of each part, so none may be all zeros. */
static void divide_and_conquer(const void *context, int64_t group KILN_CPU_UNUSED, int worker KILN_CPU_UNUSED)
{
    const spectrum *l = context;
    const task *t = l->t;
    const kiln_vector_tree *v = &l->tree;
    const int *k = &l->least;
    double least = epsilon_of(t) / 2 *
                   fmax(largest_of(t, t->values, (size_t)*k), largest_of(t, l->off_diagonal, (size_t)*k - 1));
    for (size_t i = 0; i < (size_t)*k; i++)
        if (fabs(real_at(t->job, t->values, i)) <= least)
            memcpy(t->values + i * t->part, (kiln_real[]){real_for(t->job, least > 0 ? least : 1)}, t->part);
    t->real_lapack->lasda(&(int){1}, &(int){KILN_TREE_LEAF}, k, &(int){0}, t->values, l->off_diagonal, v->u,
                          k, v->vt, v->k, v->difl, v->difr, v->z, v->poles, v->givptr, v->givcol, k, v->perm,
                          v->givnum, v->c, v->s, l->work, l->integers, t->info);
    if (least == 0)
        memset(t->values, 0, (size_t)*k * t->part);
}

/* False if it did not converge. */
static bool decompose(spectrum *l)
{
    const task *t = l->t;
    int *unused = l->integers, k = l->least;
    t->real_lapack->lasdt(&k, &l->tree.levels, &(int){0}, unused, unused + k, unused + 2 * (ptrdiff_t)k,
                          &(int){KILN_TREE_LEAF});
    run_stage(t, make_bidiagonal, l);
    kiln_lapack_run(false, divide_and_conquer, l);
    return *t->info == 0;
}

/* A group's share of some columns, and its work space. */
typedef struct share {
    char *x, *work;
    int first, count, pitch;
} share;

static share share_of(const spectrum *l, int64_t group, char *columns, int pitch, int64_t width)
{
    int64_t first = width * group / l->groups;
    return (share){columns + (size_t)(first * pitch) * l->t->size,
                   l->work + (size_t)(group * l->room) * l->t->size, (int)first,
                   (int)(width * (group + 1) / l->groups - first), pitch};
}

/* Applies the reflectors of the bidiagonal form: Q on its left or P on its right. */
static void reflect(const spectrum *l, bool left, const char *form, const share *b)
{
    const int *m = &l->rows, *n = &l->t->job->columns;
    l->t->lapack->ormbr(left ? "Q" : "P", "L", form, left ? m : n, &b->count, left ? n : m, l->matrix, m,
                        left ? l->left_factors : l->right_factors, b->x, &b->pitch, b->work, &l->room,
                        &(int){0}, LETTER, LETTER, LETTER);
}

/* Applies the inverse of the bidiagonal form, without the values that are cut off. */
static void undo_bidiagonal(const spectrum *l, const share *b)
{
    const task *t = l->t;
    double cutoff = t->job->cutoff * largest_of(t, t->values, (size_t)l->least);
    kiln_tree_apply(&l->tree, KILN_TREE_UT, t->job->dtype, b->x, b->pitch, b->count, b->work);
    for (size_t row = 0; row < (size_t)l->least; row++) {
        double value = real_at(t->job, t->values, row);
        if (fabs(value) > cutoff)
            rescale(t, t->lapack, b->x + row * t->size, 1, b->count, b->pitch, value, 1);
        else
            t->lapack->laset("A", &(int){1}, &b->count, kiln_blas_zero(), kiln_blas_zero(),
                             b->x + row * t->size, &b->pitch, LETTER);
    }
    kiln_tree_apply(&l->tree, KILN_TREE_V, t->job->dtype, b->x, b->pitch, b->count, b->work);
}

static void reverse_columns(const spectrum *l, const share *b)
{
    for (size_t column = 0; column < (size_t)b->count; column++)
        reverse_if_wide(l->t, l->t->lapack, b->x + column * (size_t)b->pitch * l->t->size, l->least,
                        l->t->size);
}

static void solve_share(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    const spectrum *l = context;
    share b = share_of(l, group, l->t->b, l->longer, l->t->job->width);
    reflect(l, true, is_complex(l->t->job) ? "C" : "T", &b);
    reverse_columns(l, &b);
    undo_bidiagonal(l, &b);
    reverse_columns(l, &b);
    reflect(l, false, "N", &b);
}

static void solve_by_spectrum(task *t)
{
    spectrum l = plan_spectrum(t);
    if (!t->memory)
        return;
    const kiln_factor_job *job = t->job;
    double a_scale = moderate(t, t->a, job->rows, job->columns),
           b_scale = moderate(t, t->b, l.longer, job->width);
    if (decompose(&l))
        run_shares(t, l.groups, solve_share, &l);
    rescale(t, t->lapack, t->b, job->columns, job->width, l.longer, a_scale, b_scale);
}

/* The share becomes those vectors of the bidiagonal form, and beyond them columns of the identity. They are
 * real, and take half of each complex column until they are spread over it. */
static void expand(const spectrum *l, kiln_tree_factor factor, const share *b)
{
    const task *t = l->t;
    size_t column = (size_t)b->pitch * t->size;
    int own = (int)kiln_lesser(b->count, kiln_larger(l->least - b->first, 0));
    memset(b->x, 0, (size_t)b->count * column);
    for (int i = 0; i < b->count; i++) {
        size_t place = i < own ? (size_t)l->order[b->first + i] * t->part : (size_t)(b->first + i) * t->size;
        memcpy(b->x + (size_t)i * column + place, kiln_blas_one(t->job->dtype), t->part);
    }
    if (own > 0)
        kiln_tree_apply(&l->tree, factor, is_single(t->job) ? KILN_F32 : KILN_F64, b->x,
                        (int)(column / t->part), own, b->work);
    for (char *x = b->x; is_complex(t->job) && x < b->x + (size_t)own * column; x += column)
        t->lapack->lacp2("A", &l->least, &(int){1}, memcpy(b->work, x, (size_t)l->least * t->part), &l->least,
                         x, &b->pitch, LETTER);
}

static void expand_share(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    const spectrum *l = context;
    const task *t = l->t;
    const int *m = &t->job->rows, *n = &t->job->columns;
    share u = share_of(l, group, t->b, *m, t->job->width), v = share_of(l, group, t->c, *n, *n);
    expand(l, KILN_TREE_U, &u);
    reflect(l, true, "N", &u);
    if (l->tall_factors)
        t->lapack->ormqr("L", "N", m, &u.count, n, t->a, m, l->tall_factors, u.x, m, u.work, &l->room,
                         &(int){0}, LETTER, LETTER);
    expand(l, KILN_TREE_V, &v);
    reflect(l, false, "N", &v);
}

/* Insertion costs nothing beside the rest. */
static void sort_values(const spectrum *l)
{
    const task *t = l->t;
    for (int i = 0; i < l->least; i++) {
        double value = real_at(t->job, t->values, (size_t)i);
        int place = i;
        for (; place > 0 && real_at(t->job, t->values, (size_t)l->order[place - 1]) < value; place--)
            l->order[place] = l->order[place - 1];
        l->order[place] = i;
    }
    memcpy(l->work, t->values, (size_t)l->least * t->part);
    for (size_t i = 0; i < (size_t)l->least; i++)
        memcpy(t->values + i * t->part, l->work + (size_t)l->order[i] * t->part, t->part);
}

static void find_singular_vectors(task *t)
{
    spectrum l = plan_spectrum(t);
    if (!t->memory)
        return;
    int n = t->job->columns;
    double scale = moderate(t, t->a, t->job->rows, n);
    if (!decompose(&l))
        return;
    sort_values(&l);
    rescale(t, t->real_lapack, t->values, n, 1, n, 1, scale);
    run_shares(t, l.groups, expand_share, &l);
    t->lapack->omatcopy("C", is_complex(t->job) ? "C" : "T", &n, &n, kiln_blas_one(t->job->dtype),
                        memcpy(t->a, t->c, (size_t)(n * n) * t->size), &n, t->c, &n);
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
    run_stage(t, call_gelsy, &p);
    rescale(t, t->lapack, t->b, job->columns, job->width, p.longer, scale, 1);
}

/* With no memory it only measures. */
static size_t go_through(const kiln_factor_job *job, int64_t batch, void *memory, bool on_library_threads)
{
    task t = {.job = job,
              .lapack = lapack_for(job->dtype),
              .real_lapack = real_lapack_for(job),
              .a = (char *)job->a.memory + (size_t)batch * job->a.pitch,
              .b = kiln_factor_part(&job->b, batch),
              .c = kiln_factor_part(&job->c, batch),
              .values = (char *)job->values.memory + (size_t)batch * job->values.pitch,
              .info = kiln_factor_part(&job->info, batch),
              .size = element_bytes(job),
              .part = real_bytes(job),
              .memory = memory,
              .on_library_threads = on_library_threads};
    if (job->routine == KILN_SYEVD)
        find_eigenvectors(&t);
    else if (job->routine == KILN_GESVD)
        find_singular_vectors(&t);
    else if (job->routine == KILN_GELSD)
        solve_by_spectrum(&t);
    else
        solve_by_pivoting(&t);
    return t.taken;
}

size_t kiln_staged_bytes(const kiln_factor_job *job)
{
    int64_t least = kiln_lesser(job->rows, job->columns), longer = kiln_larger(job->rows, job->columns);
    bool suits =
        kiln_lesser(least, job->width) >= (job->routine == KILN_SYEVD ? FEWEST_COLUMNS : LEAST_STAGED_SVD) &&
        longer < (job->routine == KILN_GESVD ? ROOMY_MULTIPLE : SHORTENED_MULTIPLE) * least;
    bool staged = job->routine == KILN_GELSY || (suits && job->routine >= KILN_GESVD);
    return staged ? go_through(job, 0, NULL, false) : 0;
}

void kiln_staged_run(const kiln_factor_job *job, int64_t batch, void *memory, bool on_library_threads)
{
    go_through(job, batch, memory, on_library_threads);
}
