/* The singular vectors of an upper bidiagonal matrix, in the compact form of LAPACK's lasda: a tree whose
 * nodes each merge the vectors of their two halves. Written out they would take three squares of work space.
 * LAPACK's lalsa applies them one at a time; here they go a panel at a time, in matrix products. */
#ifndef KILN_CPU_VECTOR_TREE_H
#define KILN_CPU_VECTOR_TREE_H

#include "lapack.h"

enum { KILN_TREE_LEAF = 25, KILN_TREE_PANEL = 32 };

typedef struct kiln_vector_tree {
    const kiln_factor_job *job; /* for the precision */
    int side, levels;
    int most_columns; /* that pass through it together */
    /* lasda's arrays, under its own names. */
    char *u, *vt, *difl, *difr, *z, *poles, *givnum, *c, *s;
    int *k, *givptr, *givcol, *perm;
} kiln_vector_tree;

/* U, its transpose, and V. Their vectors are in the order of lasda's values. */
typedef enum kiln_tree_factor { KILN_TREE_U, KILN_TREE_UT, KILN_TREE_V } kiln_tree_factor;

/* Multiplies `count` columns of `x` by the factor, from the left. They may be real in a complex job. `work`
 * has `side` times `most_columns` + KILN_TREE_PANEL + 2 of their elements. */
void kiln_tree_apply(const kiln_vector_tree *tree, kiln_tree_factor factor, kiln_dtype dtype, void *x,
                     int pitch, int count, void *work);

#endif
