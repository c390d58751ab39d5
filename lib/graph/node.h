/* The lazy graph. A node is a counted, immutable description of an array; evaluating it adds its storage and
 * lets go of its inputs.
 *
 * Every constructor *consumes* the references that it is given and returns a new one. Given NULL, or on
 * failure, it releases the rest and returns NULL, so that calls nest as the public ones do. Constructors
 * assume valid types, axes and shapes: lib/ops checks what users pass. */
#ifndef KILN_GRAPH_NODE_H
#define KILN_GRAPH_NODE_H

#include "backend/buffer.h"
#include "base/solo.h"
#include "graph/burden.h"
#include "graph/shape.h"
#include "kernel/operation.h"

#include <string.h>

typedef enum kiln_node_kind {
    KILN_NODE_STORED,
    KILN_NODE_SCALAR,
    KILN_NODE_IOTA,
    KILN_NODE_INSIDE,
    KILN_NODE_APPLY,
    KILN_NODE_CAST,
    KILN_NODE_BITCAST,
    KILN_NODE_COMPLEX,
    KILN_NODE_PART,
    KILN_NODE_VIEW,
    KILN_NODE_RESHAPE,
    KILN_NODE_GATHER,
    KILN_NODE_REDUCE,
    KILN_NODE_BLOCK_COUNT,
    KILN_NODE_PACK,
    KILN_NODE_WRITE
} kiln_node_kind;

/* What a view reads where a position falls outside its source. */
typedef enum kiln_edge {
    KILN_EDGE_NONE, /* none does */
    KILN_EDGE_CLAMP,
    KILN_EDGE_WRAP,
    KILN_EDGE_MIRROR, /* repeats the edge element */
    KILN_EDGE_REFLECT
} kiln_edge;

/* Index arithmetic. Position d in the source is edge[d] of: start[d], plus step[a] times position a for each
 * axis a of the view whose source[a] is d. A step of 0 broadcasts, and several axes on one source make
 * windows. Start from {0}. */
typedef struct kiln_view {
    int64_t step[KILN_MAX_RANK];
    int64_t start[KILN_MAX_RANK];
    uint8_t source[KILN_MAX_RANK];
    uint8_t edge[KILN_MAX_RANK];
} kiln_view;

/* By parts: for a struct of this size gcc uses a string instruction, which is slow to start. */
static inline void kiln_view_clear(kiln_view *view)
{
    memset(view->step, 0, sizeof view->step);
    memset(view->start, 0, sizeof view->start);
    memset(view->source, 0, sizeof view->source);
    memset(view->edge, 0, sizeof view->edge);
}

static inline bool kiln_view_has_edges(const kiln_view *view)
{
    static const uint8_t none[KILN_MAX_RANK];
    return memcmp(view->edge, none, sizeof none) != 0;
}

/* The least and the greatest position, before its edge, that a view of `shape` takes on a source dimension.
 */
void kiln_view_range(const kiln_view *view, const kiln_shape *shape, int source, int64_t *low, int64_t *high);

/* Where a stored array's elements are; offset and strides count elements. */
typedef struct kiln_storage {
    kiln_buffer *buffer;
    int64_t offset;
    int64_t stride[KILN_MAX_RANK];
} kiln_storage;

typedef struct kiln_node kiln_node;

/* Changes part of `target`, a stored row-major node that nothing else can see. It borrows its arguments;
 * `value` and `index` may be lazy, and `index` NULL. A failure must leave the change fit to be made again. */
typedef kiln_status kiln_writer(kiln_node *target, kiln_node *value, kiln_node *index,
                                const kiln_view *region);

/* A faster way to the same bits as the graph of `node`, from one or two stored operands, which it borrows.
 * Returns a stored row-major node. */
typedef kiln_node *kiln_shortcut(const kiln_node *node, const kiln_node *a, const kiln_node *b);

struct kiln_node {
    atomic_uint references;
    atomic_bool stored;     /* once set, `storage` is valid and never changes */
    atomic_uchar busy;      /* guards `in` */
    atomic_bool seen;       /* an evaluation computed it without storing it */
    atomic_uchar writing;   /* a thread is computing it over an input's buffer; others wait */
    atomic_uint variables;  /* handles that hold it by assignment */
    atomic_ushort foreseen; /* if not 0, it was stored on a guess that no read has borne out yet */
    uint8_t kind, op, dtype, inputs;
    uint8_t first_axis; /* those before have size 1, as most of a binding's with a fixed rank do */
    kiln_device *device;
    kiln_node *in[3];
    kiln_node *next_dead;
    kiln_burden burden;
    kiln_shape shape;
    int64_t count;
    union {
        uint64_t bits; /* SCALAR */
        unsigned axes; /* REDUCE */
        int part;      /* PART */
        int64_t span;  /* BLOCK_COUNT, PACK */
        struct {
            int axis;
            bool checked;
        } gather;
        struct {
            int64_t first, length;
        } inside;
        struct {
            kiln_shortcut *take;
            int64_t words[3];
        } shortcut; /* of a RESHAPE, whose further inputs are its operands */
        struct {
            kiln_view view; /* VIEW, and the region of a WRITE */
            kiln_writer *writer;
        };
    };
    kiln_storage storage;
};

static inline kiln_node *kiln_node_retain(kiln_node *node)
{
    if (node)
        kiln_count_add(&node->references, 1);
    return node;
}

/* For nodes whose last references are gone, listed by `next_dead`. */
void kiln_node_free(kiln_node *node);

/* NULL is allowed. */
void kiln_node_release(kiln_node *node);

static inline bool kiln_node_is_stored(const kiln_node *node)
{
    return atomic_load_explicit(&node->stored, memory_order_acquire);
}

/* Whether every element is `bits`. Once stored, a constant is a buffer like any other, which a write or
 * the caller of kiln_unshare may change. */
static inline bool kiln_node_is_constant(const kiln_node *node)
{
    return node->kind == KILN_NODE_SCALAR && !kiln_node_is_stored(node);
}

/* The same with no axes, as a number among the operands becomes. */
static inline bool kiln_node_is_number(const kiln_node *node)
{
    return kiln_node_is_constant(node) && node->shape.rank == 0;
}

static inline bool kiln_node_has_shape_of(const kiln_node *node, const kiln_node *other)
{
    bool same = node->count == other->count && node->shape.rank == other->shape.rank &&
                node->first_axis == other->first_axis;
    for (int d = node->first_axis + (node->count > 0); same && d < node->shape.rank; d++)
        same = node->shape.size[d] == other->shape.size[d];
    return same;
}

/* Whether it is stored in row-major order with no gaps; its offset may be anything. */
bool kiln_node_is_contiguous(const kiln_node *node);

/* A stored row-major node over a new, uninitialised buffer, for the caller to fill before sharing it. */
kiln_node *kiln_node_allocate(kiln_device *device, kiln_dtype dtype, const kiln_shape *shape);

/* The same with the device, the type and all but the last two axes of `model`. Its matrices lie by rows or by
 * columns, and `margin` elements follow them. */
kiln_node *kiln_node_allocate_matrices(const kiln_node *model, int64_t rows, int64_t columns, bool by_rows,
                                       int64_t margin);

/* The same with a vector in place of each matrix, of a type that the device has. */
kiln_node *kiln_node_allocate_vectors(const kiln_node *model, kiln_dtype dtype, int64_t length);

/* A stored node over existing memory. Consumes a reference to the buffer. */
kiln_node *kiln_node_over(const kiln_storage *storage, kiln_dtype dtype, const kiln_shape *shape);

/* One real value, as bits, at every position of `shape`. It reaches kernels as an argument. */
kiln_node *kiln_node_scalar(kiln_device *device, kiln_dtype dtype, const kiln_shape *shape, uint64_t bits);

/* The same with no axes. */
kiln_node *kiln_node_number(kiln_device *device, kiln_dtype dtype, uint64_t bits);

/* Each element's row-major position, as KILN_I32 or KILN_I64. */
kiln_node *kiln_node_iota(kiln_device *device, kiln_dtype dtype, const kiln_shape *shape);

/* Whether a position on `axis` of `shape` is one of the `length` from `first`; the other axes have size 1.
 * Unlike a comparison with scalars, this lets the planner see where a choice between views is settled. */
kiln_node *kiln_node_inside(kiln_device *device, const kiln_shape *shape, int axis, int64_t first,
                            int64_t length);

/* A row of operations.def, with broadcasting; inputs past its arity are ignored. The operands have one type
 * for which the table has a body, or f32 or f64 for a library function; WHERE also takes f16. Shapes that do
 * not broadcast, and mixed devices, are errors of `operation`. */
kiln_node *kiln_node_apply(const char *operation, kiln_op op, kiln_node *a, kiln_node *b, kiln_node *c);

/* Between real types, f16 and bool included. Floats saturate to integers, and NaN gives 0. */
kiln_node *kiln_node_cast(kiln_node *node, kiln_dtype dtype);

/* Between real number types of one width. */
kiln_node *kiln_node_bitcast(kiln_node *node, kiln_dtype dtype);

/* Complex arrays are built from and taken apart into f32 or f64 ones; part 0 is real, 1 imaginary. Views,
 * gathers and writes take complex nodes; all arithmetic is on the parts. */
kiln_node *kiln_node_complex(const char *operation, kiln_node *real, kiln_node *imaginary);
kiln_node *kiln_node_part(kiln_node *node, int part);

/* A view of a stored node without edges is a stored node over the same buffer, and so is a reshape that its
 * strides allow. */
kiln_node *kiln_node_view(kiln_node *node, const kiln_shape *shape, const kiln_view *view);
kiln_node *kiln_node_reshape(kiln_node *node, const kiln_shape *shape);
kiln_node *kiln_node_broadcast(kiln_node *node, const kiln_shape *shape);

/* kiln_node_view where it is known to give a stored node like `model`, which is not empty. It borrows both.
 */
kiln_node *kiln_node_slice(const kiln_node *node, const kiln_node *model, const kiln_view *view);

/* NumPy's take_along_axis: `index` is KILN_I64, or KILN_I32 if that holds the axis's length, has the rank of
 * `node`, and broadcasts against it on the other axes. If `checked`, negative indices count from the end and
 * one out of range fails the evaluation; otherwise indices are clamped. The axis is not empty unless the
 * result is. */
kiln_node *kiln_node_gather(const char *operation, kiln_node *node, kiln_node *index, int axis, bool checked);

/* Folds the set of `axes` by ADD, MULTIPLY, MAXIMUM, MINIMUM, FMAX, FMIN, AND or OR, at a type that the table
 * has them for; an empty fold gives the identity. ABOVE and BELOW give the first row-major position, among
 * those axes, of the greatest and the least element, as KILN_I64. The axes stay, with size 1, if `keep`. */
kiln_node *kiln_node_reduce(kiln_op op, kiln_node *node, unsigned axes, bool keep);

#endif
