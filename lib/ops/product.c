/* matmul, and the products that reduce to it. Functions that take a node consume it and pass NULL on. */
#include "base/error.h"
#include "ops/complex.h"
#include "ops/gemm.h"

#include <kiln/product.h>

/* The node with an axis of size 1 put in before the last `after` axes. */
static kiln_node *with_unit_axis(kiln_node *node, int after)
{
    if (!node)
        return NULL;
    kiln_shape shape = {.rank = node->shape.rank + 1};
    kiln_view view = {0};
    for (int axis = 0, source = 0; axis < shape.rank; axis++) {
        bool added = axis == node->shape.rank - after;
        shape.size[axis] = added ? 1 : node->shape.size[source];
        view.source[axis] = (uint8_t)(added ? 0 : source++);
        view.step[axis] = !added;
    }
    return kiln_node_view(node, &shape, &view);
}

/* The matrices of `node`, broadcast to the batch of `shape`, along a single axis. */
static kiln_node *with_flat_batch(kiln_node *node, kiln_shape shape)
{
    kiln_shape flat = {3,
                       {1, node->shape.size[node->shape.rank - 2], node->shape.size[node->shape.rank - 1]}};
    for (int axis = 0; axis < shape.rank - 2; axis++)
        flat.size[0] *= shape.size[axis];
    shape.size[shape.rank - 2] = flat.size[1];
    shape.size[shape.rank - 1] = flat.size[2];
    return kiln_node_reshape(kiln_node_broadcast(node, &shape), &flat);
}

/* Sums over the last axis but one. */
static kiln_node *total(kiln_formula *f, kiln_node *terms)
{
    if (!terms)
        return NULL;
    kiln_op op = terms->dtype == KILN_BOOL ? KILN_OP_OR : KILN_OP_ADD;
    return kiln_formula_hold(
        f, kiln_node_reduce(op, kiln_node_retain(terms), 1U << (terms->shape.rank - 2), false));
}

/* The sum of a[..., i, k, 1] * b[..., 1, k, j], which the planner fuses into one kernel. */
static kiln_node *compose(const char *operation, kiln_node *a, kiln_node *b, const kiln_shape *shape)
{
    kiln_formula formula;
    kiln_formula *f = &formula;
    kiln_dtype dtype = a->dtype;
    kiln_formula_open(f, operation, a->device, dtype);
    if (shape->rank == KILN_MAX_RANK) {
        a = with_flat_batch(a, *shape);
        b = with_flat_batch(b, *shape);
    }
    kiln_pair left = kiln_pair_split(f, kiln_formula_hold(f, with_unit_axis(a, 0)));
    kiln_pair right = kiln_pair_split(f, kiln_formula_hold(f, with_unit_axis(b, 2)));
    kiln_pair terms =
        kiln_dtype_is(dtype, KILN_CLASS_COMPLEX)
            ? kiln_complex_multiply(f, left, right)
            : real_only(binary(f, dtype == KILN_BOOL ? KILN_OP_AND : KILN_OP_MULTIPLY, left.re, right.re));
    kiln_node *sum = kiln_pair_join(f, (kiln_pair){total(f, terms.re), total(f, terms.im)});
    return kiln_node_reshape(kiln_formula_close(f, sum), shape);
}

/* Operands of one working type and at least two axes, whose product has `shape`. */
static kiln_node *multiply(const char *operation, kiln_node *a, kiln_node *b, const kiln_shape *shape)
{
    kiln_node *result = NULL;
    if (a && b && kiln_gemm(a, b, shape, &result) == KILN_OK && !result)
        return compose(operation, a, b, shape);
    kiln_node_release(a);
    kiln_node_release(b);
    return result;
}

/* The two arrays of a product, borrowed, and the type of its result. */
typedef struct factors {
    const char *operation;
    kiln_node *a, *b;
    kiln_dtype dtype;
} factors;

static bool find_factors(const char *operation, const kiln_array *a, const kiln_array *b, factors *given)
{
    *given = (factors){.operation = operation, .a = kiln_handle_peek(operation, a)};
    given->b = given->a ? kiln_handle_peek(operation, b) : NULL;
    if (!given->b)
        return false;
    if (given->a->device != given->b->device) {
        kiln_fail(KILN_ERROR_ARGUMENT, "%s: the operands are on %s and %s; move one with kiln_to_device",
                  operation, given->a->device->description.selector, given->b->device->description.selector);
        return false;
    }
    given->dtype = kiln_promote(given->a->dtype, given->b->dtype);
    return true;
}

static kiln_node *working(const factors *given, kiln_node *node)
{
    return kiln_convert(kiln_node_retain(node), kiln_dtype_working(given->dtype));
}

static kiln_array *finish(const factors *given, kiln_node *product, const kiln_shape *shape)
{
    return kiln_result(kiln_convert(kiln_node_reshape(product, shape), given->dtype));
}

static kiln_array *fail_to_meet(const factors *given, const char *rule)
{
    kiln_fail(KILN_ERROR_SHAPE, "%s: shapes %s and %s do not meet: %s", given->operation,
              kiln_shape_text(&given->a->shape).text, kiln_shape_text(&given->b->shape).text, rule);
    return NULL;
}

/* The node as a matrix: its `order` of axes, of which the first `leading` make the rows. */
static kiln_node *as_matrix(kiln_node *node, const int *order, int leading)
{
    if (!node)
        return NULL;
    kiln_shape shape = {.rank = node->shape.rank};
    kiln_shape matrix = {2, {1, 1}};
    kiln_view view = {0};
    bool moved = false;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.size[axis] = node->shape.size[order[axis]];
        matrix.size[axis >= leading] *= shape.size[axis];
        view.source[axis] = (uint8_t)order[axis];
        view.step[axis] = 1;
        moved |= order[axis] != axis;
    }
    return kiln_node_reshape(moved ? kiln_node_view(node, &shape, &view) : node, &matrix);
}

/* Lists the axes that are not summed in `order`, and adds their sizes to `shape`. */
static void list_free_axes(const kiln_node *node, const int *summed, int count, int *order, kiln_shape *shape)
{
    unsigned set = 0;
    for (int i = 0; i < count; i++)
        set |= 1U << summed[i];
    for (int axis = 0; axis < node->shape.rank; axis++) {
        if (set >> axis & 1)
            continue;
        *order++ = axis;
        if (shape->rank < KILN_MAX_RANK)
            shape->size[shape->rank] = node->shape.size[axis];
        shape->rank++;
    }
}

/* Sums over `count` pairs of valid axes, as one product of two matrices. */
static kiln_array *contract(const factors *given, int count, const int *a_axes, const int *b_axes)
{
    int a_order[KILN_MAX_RANK] = {0};
    int b_order[KILN_MAX_RANK] = {0};
    int a_free = given->a->shape.rank - count;
    for (int i = 0; i < count; i++) {
        if (given->a->shape.size[a_axes[i]] != given->b->shape.size[b_axes[i]])
            return fail_to_meet(given, "the axes that are summed must have equal sizes");
        a_order[a_free + i] = a_axes[i];
        b_order[i] = b_axes[i];
    }
    kiln_shape shape = {0};
    list_free_axes(given->a, a_axes, count, a_order, &shape);
    list_free_axes(given->b, b_axes, count, b_order + count, &shape);
    if (kiln_shape_check(given->operation, &shape, kiln_dtype_working(given->dtype)) != KILN_OK)
        return NULL;
    kiln_node *a = as_matrix(working(given, given->a), a_order, a_free);
    kiln_node *b = as_matrix(working(given, given->b), b_order, count);
    kiln_shape matrix = {2, {a ? a->shape.size[0] : 0, b ? b->shape.size[1] : 0}};
    return finish(given, multiply(given->operation, a, b, &matrix), &shape);
}

static kiln_array *dot(const factors *given)
{
    int a_axis = given->a->shape.rank - 1;
    int b_axis = given->b->shape.rank > 1 ? given->b->shape.rank - 2 : 0;
    return contract(given, 1, &a_axis, &b_axis);
}

/* Both have at least one axis, and one of them a batch. */
static kiln_array *multiply_batches(const factors *given)
{
    const kiln_shape *a = &given->a->shape;
    const kiln_shape *b = &given->b->shape;
    bool a_is_matrix = a->rank > 1;
    bool b_is_matrix = b->rank > 1;
    if (a->size[a->rank - 1] != b->size[b->rank - 1 - b_is_matrix])
        return fail_to_meet(given, "the axes that are summed must have equal sizes");
    kiln_shape batch = kiln_shape_from(a->rank - 1 - a_is_matrix, a->size);
    kiln_shape other = kiln_shape_from(b->rank - 1 - b_is_matrix, b->size);
    if (kiln_shape_broadcast(given->operation, &batch, &other) != KILN_OK)
        return fail_to_meet(given, "the axes before the last two must broadcast");
    kiln_shape full = batch;
    kiln_shape shape = batch;
    full.size[full.rank++] = a_is_matrix ? (shape.size[shape.rank++] = a->size[a->rank - 2]) : 1;
    full.size[full.rank++] = b_is_matrix ? (shape.size[shape.rank++] = b->size[b->rank - 1]) : 1;
    if (kiln_shape_check(given->operation, &full, kiln_dtype_working(given->dtype)) != KILN_OK)
        return NULL;
    kiln_node *left = working(given, given->a);
    kiln_node *right = working(given, given->b);
    left = a_is_matrix ? left : with_unit_axis(left, 1);
    right = b_is_matrix ? right : with_unit_axis(right, 0);
    return finish(given, multiply(given->operation, left, right, &full), &shape);
}

static kiln_array *multiply_matrices(const factors *given)
{
    kiln_shape shape = {2, {given->a->shape.size[0], given->b->shape.size[1]}};
    if (kiln_shape_check(given->operation, &shape, kiln_dtype_working(given->dtype)) != KILN_OK)
        return NULL;
    return finish(given,
                  multiply(given->operation, working(given, given->a), working(given, given->b), &shape),
                  &shape);
}

static __attribute__((noinline)) kiln_array *multiply_any(const kiln_array *a, const kiln_array *b)
{
    factors given;
    if (!find_factors("matmul", a, b, &given))
        return NULL;
    if (given.a->shape.rank == 0 || given.b->shape.rank == 0)
        return fail_to_meet(&given, "each needs an axis; use kiln_mul to scale");
    const kiln_shape *left = &given.a->shape, *right = &given.b->shape;
    if (left->rank == 2 && right->rank == 2 && left->size[1] == right->size[0])
        return multiply_matrices(&given);
    /* A batch that shares the right operand is one tall matrix, unless making it so would take a copy. */
    bool is_tall =
        given.a->shape.rank <= 2 || !kiln_node_is_stored(given.a) || kiln_node_is_contiguous(given.a);
    return given.b->shape.rank <= 2 && is_tall ? dot(&given) : multiply_batches(&given);
}

kiln_array *kiln_matmul(const kiln_array *a, const kiln_array *b)
{
    kiln_node *left = kiln_handle_value(a), *right = kiln_handle_value(b), *product;
    return left && right && kiln_gemm_small(left, right, &product) ? kiln_handle_new(product)
                                                                   : multiply_any(a, b);
}

kiln_array *kiln_dot(const kiln_array *a, const kiln_array *b)
{
    factors given;
    kiln_node *product;
    if (!find_factors("dot", a, b, &given))
        return NULL;
    if (given.b->shape.rank <= 2 && kiln_gemm_small(given.a, given.b, &product))
        return kiln_handle_new(product);
    return given.a->shape.rank == 0 || given.b->shape.rank == 0 ? kiln_mul(a, b) : dot(&given);
}

kiln_array *kiln_outer(const kiln_array *a, const kiln_array *b)
{
    factors given;
    if (!find_factors("outer", a, b, &given))
        return NULL;
    kiln_array *column =
        kiln_handle_new(kiln_node_reshape(kiln_node_retain(given.a), &(kiln_shape){2, {given.a->count, 1}}));
    kiln_array *row =
        kiln_handle_new(kiln_node_reshape(kiln_node_retain(given.b), &(kiln_shape){1, {given.b->count}}));
    kiln_array *result = kiln_mul(column, row);
    kiln_release(row);
    kiln_release(column);
    return result;
}

/* Makes the axes a list without negative ones. */
static kiln_status resolve(const kiln_node *node, kiln_axes *axes)
{
    unsigned unused;
    kiln_status status = kiln_axes_resolve("tensordot", node->shape.rank, axes, &unused);
    bool all = axes->count < 0;
    axes->count = all ? node->shape.rank : axes->count;
    for (int i = 0; i < axes->count && status == KILN_OK; i++)
        axes->axis[i] = all ? i : (axes->axis[i] + node->shape.rank) % node->shape.rank;
    return status;
}

kiln_array *kiln_tensordot(const kiln_array *a, const kiln_array *b, kiln_axes a_axes, kiln_axes b_axes)
{
    factors given;
    if (!find_factors("tensordot", a, b, &given) || resolve(given.a, &a_axes) != KILN_OK ||
        resolve(given.b, &b_axes) != KILN_OK)
        return NULL;
    if (a_axes.count != b_axes.count)
        return fail_to_meet(&given, "the two lists of axes must have one length");
    return contract(&given, a_axes.count, a_axes.axis, b_axes.axis);
}
