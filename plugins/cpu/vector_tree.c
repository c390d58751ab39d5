/* Applies lasda's tree of singular vectors. A node's own vectors follow from its poles and roots (Gu and
 * Eisenstat's formulas), in double precision whatever the job's. */
#include "vector_tree.h"

#include "kernel/counting.h"

#include <math.h>
#include <string.h>

/* Some columns on their way through the tree. */
typedef struct passage {
    const kiln_vector_tree *tree;
    kiln_tree_factor factor;
    kiln_dtype dtype;
    size_t size; /* of an element */
    char *x, *held, *panel;
    double *vector;
    int pitch, count;
} passage;

/* It has `rows` rows from `first` on, and one column more unless it ends the matrix. */
typedef struct node {
    int first, rows, level, number;
} node;

/* Where the node's part of one of lasda's arrays starts, if that has `width` columns for each level. */
static size_t place_of(const passage *p, const node *n, int width, int column)
{
    return (size_t)(((int64_t)n->level * width + column) * p->tree->side + n->first);
}

static double number_at(const passage *p, const void *reals, size_t place)
{
    return real_at(p->tree->job, reals, place);
}

/* lasda counts each level's nodes from the right. */
static int slot_of(const node *n)
{
    return (2 << n->level) - 2 - n->number;
}

static int length_of(const passage *p, const node *n)
{
    return n->rows + (p->factor == KILN_TREE_V && n->first + n->rows < p->tree->side);
}

/* Each pole's distance from the root is taken by way of the nearer of the poles round that. */
static void find_merged_vector(const passage *p, const node *n, int length, int j)
{
    const kiln_vector_tree *t = p->tree;
    size_t single = place_of(p, n, 1, 0), roots = place_of(p, n, 2, 0), poles = place_of(p, n, 2, 1);
    double *v = p->vector, root = number_at(p, t->poles, roots + (size_t)j), squares = 0;
    bool left = p->factor != KILN_TREE_V;
    if (length == 1) {
        v[0] = left && number_at(p, t->z, single) < 0 ? -1 : 1;
        return;
    }
    for (size_t i = 0, above = 0; i < (size_t)length; above = 1) {
        double near = number_at(p, t->poles, poles + (size_t)j + above);
        double gap =
            above ? number_at(p, t->difr, roots + (size_t)j) : number_at(p, t->difl, single + (size_t)j);
        for (size_t end = (size_t)(above ? length : j + 1); i < end; i++) {
            double pole = number_at(p, t->poles, poles + i);
            double part = number_at(p, t->z, single + i) / ((pole - near - gap) * (pole + root));
            v[i] = !left ? part : i == 0 ? -1 : part * pole;
            squares += v[i] * v[i];
        }
    }
    double scale = 1 / sqrt(squares);
    for (int i = 0; i < length; i++)
        v[i] *= scale;
}

static void find_leaf_vector(const passage *p, const node *n, int length, int j)
{
    int64_t side = p->tree->side;
    for (int i = 0; i < length; i++)
        p->vector[i] = p->factor == KILN_TREE_V ? number_at(p, p->tree->vt, (size_t)(i * side + n->first + j))
                                                : number_at(p, p->tree->u, (size_t)(j * side + n->first + i));
}

static void fill_panel(const passage *p, const node *n, int length, int first, int width)
{
    size_t parts = p->dtype >= KILN_C64 ? 2 : 1, at = 0;
    if (parts == 2)
        memset(p->panel, 0, (size_t)(length * width) * p->size);
    for (int j = first; j < first + width; j++) {
        (n->level == p->tree->levels ? find_leaf_vector : find_merged_vector)(p, n, length, j);
        for (int i = 0; i < length; i++, at += parts)
            if (is_single(p->tree->job))
                ((float *)(void *)p->panel)[at] = (float)p->vector[i];
            else
                ((double *)(void *)p->panel)[at] = p->vector[i];
    }
}

/* Of equal parts, none longer than `most`. */
static int first_part(int length, int most)
{
    return (int)kiln_divide_up(length, kiln_divide_up(length, most));
}

static char *row_of(const passage *p, const node *n, int row)
{
    return p->x + (size_t)(n->first + row) * p->size;
}

static bool is_zero_row(const passage *p, const char *row)
{
    for (size_t column = 0; column < (size_t)p->count; column++)
        for (size_t part = 0; part < (p->dtype >= KILN_C64 ? 2 : 1); part++)
            if (number_at(p, row + column * (size_t)p->pitch * p->size, part) != 0)
                return false;
    return true;
}

/* The node's first `length` rows become their product with its vectors, by way of `held`. Columns of the
 * identity, and those that have lost their smallest singular values, need only some of them. */
static void multiply(const passage *p, const node *n, int length)
{
    kiln_fortran_routine *gemm = lapack_for(p->dtype)->gemm;
    const void *one = kiln_blas_one(p->dtype), *zero = kiln_blas_zero();
    int first = 0, end = length;
    while (p->factor != KILN_TREE_UT && first < end && is_zero_row(p, row_of(p, n, first)))
        first++;
    while (p->factor != KILN_TREE_UT && first < end && is_zero_row(p, row_of(p, n, end - 1)))
        end--;
    for (int j = first, width = 0; j < end; j += width) {
        width = first_part(end - j, KILN_TREE_PANEL);
        fill_panel(p, n, length, j, width);
        if (p->factor == KILN_TREE_UT)
            gemm("T", "N", &width, &p->count, &length, one, p->panel, &length, row_of(p, n, 0), &p->pitch,
                 zero, p->held + (size_t)j * p->size, &length, LETTER, LETTER);
        else
            gemm("N", "N", &length, &p->count, &width, one, p->panel, &length, row_of(p, n, j), &p->pitch,
                 j == first ? zero : one, p->held, &length, LETTER, LETTER);
    }
    for (size_t column = 0, bytes = (size_t)length * p->size; first < end && column < (size_t)p->count;
         column++)
        memcpy(row_of(p, n, 0) + column * (size_t)p->pitch * p->size, p->held + column * bytes, bytes);
}

static void rotate(const passage *p, const node *n, int row, int other, double cosine, double sine)
{
    kiln_real c = real_for(p->tree->job, cosine), s = real_for(p->tree->job, sine);
    size_t part = real_bytes(p->tree->job);
    int pitch = p->pitch * (int)(p->size / part);
    for (size_t at = 0; at < p->size; at += part)
        real_lapack_for(p->tree->job)
            ->rot(&p->count, row_of(p, n, row) + at, &pitch, row_of(p, n, other) + at, &pitch, &c, &s);
}

/* The rotations that set aside rows with equal poles, or their inverse. */
static void deflate(const passage *p, const node *n, bool inverse)
{
    const kiln_vector_tree *t = p->tree;
    for (int count = t->givptr[slot_of(n)], i = 0; i < count; i++) {
        size_t sine = place_of(p, n, 2, 0) + (size_t)(inverse ? count - 1 - i : i),
               cosine = sine + (size_t)t->side;
        rotate(p, n, t->givcol[cosine] - 1, t->givcol[sine] - 1, number_at(p, t->givnum, cosine),
               number_at(p, t->givnum, sine) * (inverse ? -1 : 1));
    }
}

static inline __attribute__((always_inline)) void permute_in(const passage *p, const node *n, bool inverse,
                                                             size_t size)
{
    const int *order = p->tree->perm + place_of(p, n, 1, 0);
    size_t rows = (size_t)n->rows;
    char *x = row_of(p, n, 0), *held = p->held;
    for (int left = p->count; left > 0; left--, x += (size_t)p->pitch * size) {
        memcpy(held, x, rows * size);
        for (size_t i = 0; i < rows; i++) {
            size_t row = i == 0 ? rows / 2 : (size_t)order[i] - 1;
            memcpy(x + (inverse ? row : i) * size, held + (inverse ? i : row) * size, size);
        }
    }
}

/* Puts the middle row first and those that are set aside last, or puts them back. */
static void permute(const passage *p, const node *n, bool inverse)
{
    if (p->size == 4)
        permute_in(p, n, inverse, 4);
    else if (p->size == 8)
        permute_in(p, n, inverse, 8);
    else
        permute_in(p, n, inverse, 16);
}

/* NOLINTNEXTLINE(misc-no-recursion): it halves the rows each time */
static void pass(const passage *p, node n)
{
    const kiln_vector_tree *t = p->tree;
    if (n.level == t->levels) {
        multiply(p, &n, length_of(p, &n));
        return;
    }
    int half = n.rows / 2, slot = slot_of(&n);
    if (p->factor != KILN_TREE_UT) {
        multiply(p, &n, t->k[slot]);
        if (length_of(p, &n) > n.rows)
            rotate(p, &n, 0, n.rows, number_at(p, t->c, (size_t)slot), number_at(p, t->s, (size_t)slot));
        permute(p, &n, true);
        deflate(p, &n, true);
    }
    pass(p, (node){n.first, half, n.level + 1, 2 * n.number});
    pass(p, (node){n.first + half + 1, n.rows - half - 1, n.level + 1, 2 * n.number + 1});
    if (p->factor == KILN_TREE_UT) {
        deflate(p, &n, false);
        permute(p, &n, false);
        multiply(p, &n, t->k[slot]);
    }
}

void kiln_tree_apply(const kiln_vector_tree *tree, kiln_tree_factor factor, kiln_dtype dtype, void *x,
                     int pitch, int count, void *work)
{
    size_t size = real_bytes(tree->job) << (dtype >= KILN_C64), column = (size_t)tree->side * size;
    char *panel = (char *)work + 2 * column;
    passage p = {tree, factor, dtype, size, x, panel + KILN_TREE_PANEL * column, panel, work, pitch, 0};
    for (; count > 0; count -= p.count, p.x += (size_t)p.count * (size_t)pitch * size) {
        p.count = first_part(count, tree->most_columns);
        pass(&p, (node){0, tree->side, 0, 0});
    }
}
