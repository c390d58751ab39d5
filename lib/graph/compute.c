/* Constructors of the nodes that compute: leaves, elementwise operations and reductions. */
#include "graph/life.h"

static kiln_node *leaf(kiln_node_kind kind, kiln_device *device, kiln_dtype dtype, const kiln_shape *shape)
{
    if (kiln_shape_count(shape) == 0)
        return kiln_node_allocate(device, dtype, shape);
    return kiln_node_new(kind, device, dtype, shape);
}

kiln_node *kiln_node_scalar(kiln_device *device, kiln_dtype dtype, const kiln_shape *shape, uint64_t bits)
{
    kiln_node *node = leaf(KILN_NODE_SCALAR, device, dtype, shape);
    if (node)
        node->bits = bits;
    return node;
}

kiln_node *kiln_node_iota(kiln_device *device, kiln_dtype dtype, const kiln_shape *shape)
{
    return leaf(KILN_NODE_IOTA, device, dtype, shape);
}

kiln_node *kiln_node_inside(kiln_device *device, const kiln_shape *shape, int axis, int64_t first,
                            int64_t length)
{
    kiln_shape line = *shape;
    for (int d = 0; d < line.rank; d++)
        line.size[d] = d == axis ? shape->size[d] : 1;
    kiln_node *node = leaf(KILN_NODE_INSIDE, device, KILN_BOOL, &line);
    if (node) {
        node->inside.first = first;
        node->inside.length = length;
    }
    return node;
}

/* The inputs' common shape, made in `*shape`. NULL if they have none, or one is missing. */
static const kiln_shape *common_shape(const char *operation, int count, kiln_node *const *inputs,
                                      kiln_shape *shape)
{
    for (int i = 0; i < count; i++)
        if (!inputs[i])
            return NULL;
    *shape = inputs[0]->shape;
    for (int i = 1; i < count; i++)
        if (kiln_shape_broadcast(operation, shape, &inputs[i]->shape) != KILN_OK)
            return NULL;
    return shape;
}

/* The input that has the result's shape, when that is plain to see; otherwise NULL. */
KILN_INLINE const kiln_node *widest_of(const kiln_node *a, const kiln_node *b)
{
    if (!a || !b || a->device != b->device)
        return NULL;
    if (a->count == 1 && a->shape.rank <= b->shape.rank)
        return b;
    return (b->count == 1 && b->shape.rank <= a->shape.rank) || kiln_node_has_shape_of(a, b) ? a : NULL;
}

static __attribute__((noinline)) kiln_node *derive_broadcasting(const char *operation, bool truth, int count,
                                                                kiln_node *const *inputs)
{
    kiln_shape room;
    const kiln_shape *shape = common_shape(operation, count, inputs, &room);
    return kiln_node_derive(KILN_NODE_APPLY, truth || !shape ? KILN_BOOL : inputs[count - 1]->dtype, shape,
                            count, inputs);
}

kiln_node *kiln_node_apply(const char *operation, kiln_op op, kiln_node *a, kiln_node *b, kiln_node *c)
{
    kiln_node *inputs[] = {a, b, c};
    int count = kiln_op_arity(op);
    bool truth = kiln_ops[op].signature == KILN_SIGNATURE_COMPARE;
    const kiln_node *widest = count == 2 ? widest_of(a, b) : count == 1 ? a : NULL;
    kiln_node *node =
        widest && widest->count > 0
            ? kiln_node_derive_alike(KILN_NODE_APPLY, truth ? KILN_BOOL : inputs[count - 1]->dtype, widest,
                                     count, inputs)
            : derive_broadcasting(operation, truth, count, inputs);
    if (node)
        node->op = (uint8_t)op;
    return node;
}

static kiln_node *retype(kiln_node_kind kind, kiln_node *node, kiln_dtype dtype)
{
    if (!node || node->dtype == dtype)
        return node;
    return kiln_node_derive(kind, dtype, &node->shape, 1, &node);
}

kiln_node *kiln_node_cast(kiln_node *node, kiln_dtype dtype)
{
    return retype(KILN_NODE_CAST, node, dtype);
}

kiln_node *kiln_node_bitcast(kiln_node *node, kiln_dtype dtype)
{
    return retype(KILN_NODE_BITCAST, node, dtype);
}

kiln_node *kiln_node_complex(const char *operation, kiln_node *real, kiln_node *imaginary)
{
    kiln_node *inputs[] = {real, imaginary};
    kiln_shape room;
    const kiln_shape *shape = common_shape(operation, 2, inputs, &room);
    kiln_dtype dtype = real && real->dtype == KILN_F64 ? KILN_C128 : KILN_C64;
    return kiln_node_derive(KILN_NODE_COMPLEX, dtype, shape, 2, inputs);
}

kiln_node *kiln_node_part(kiln_node *node, int part)
{
    if (!node)
        return NULL;
    kiln_node *result =
        kiln_node_derive(KILN_NODE_PART, kiln_dtypes[node->dtype].lane, &node->shape, 1, &node);
    if (result)
        result->part = part;
    return result;
}

kiln_node *kiln_node_reduce(kiln_op op, kiln_node *node, unsigned axes, bool keep)
{
    if (!node)
        return NULL;
    kiln_shape shape = {0};
    int64_t folded = 1;
    for (int d = 0; d < node->shape.rank; d++) {
        bool reduced = axes >> d & 1;
        folded *= reduced ? node->shape.size[d] : 1;
        if (keep || !reduced)
            shape.size[shape.rank++] = reduced ? 1 : node->shape.size[d];
    }
    bool search = op == KILN_OP_ABOVE || op == KILN_OP_BELOW;
    kiln_dtype dtype = search ? KILN_I64 : node->dtype;
    if (folded == 1 && !search)
        return kiln_node_reshape(node, &shape);
    if (folded <= 1) {
        kiln_node *constant =
            kiln_node_scalar(node->device, dtype, &shape, search ? 0 : kiln_op_identity(op, dtype));
        kiln_node_release(node);
        return constant;
    }
    kiln_node *result = kiln_node_derive(KILN_NODE_REDUCE, dtype, &shape, 1, &node);
    if (result) {
        result->op = (uint8_t)op;
        result->axes = axes;
    }
    return result;
}
