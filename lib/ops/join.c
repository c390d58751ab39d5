/* Concatenating and stacking. A few like pieces stay lazy, as a choice between views; others are stored at
 * once. */
#include <kiln/view.h>

#include "base/error.h"
#include "eval/walk.h"
#include "graph/life.h"
#include "ops/operand.h"
#include "ops/subscript.h"

/* A lazy join computes every piece at every position, so its work grows with the number of pieces. */
enum { MOST_LAZY_PIECES = 4 };

/* For that reason a piece under this share of the result is written instead... */
enum { LEAST_LAZY_SHARE = 8 };

/* ...unless the whole result takes about as long as one launch. */
enum { SMALL_RESULT = 4096 };

/* Pieces that are stored together must fit one walk, with up to three leaves for each node. */
enum { MOST_INTERLEAVED_NODES = KILN_MAX_VERTICES / 4 };

typedef struct joining {
    const char *operation;
    size_t count;
    const kiln_array *const *arrays;
    int axis;
    bool stacked;
    kiln_device *device;
    kiln_dtype dtype;
    kiln_shape shape;
    size_t pieces;    /* those that are not empty along the axis */
    int64_t shortest; /* of them */
} joining;

static int64_t length_of(const joining *join, const kiln_node *node)
{
    return join->stacked ? 1 : node->shape.size[join->axis];
}

static kiln_status add_piece(joining *join, const kiln_node *first, const kiln_node *node)
{
    kiln_shape wanted = first->shape;
    if (!join->stacked && node->shape.rank == wanted.rank)
        wanted.size[join->axis] = node->shape.size[join->axis];
    if (!kiln_shape_equal(&wanted, &node->shape))
        return kiln_fail(KILN_ERROR_SHAPE, "%s: shapes %s and %s do not join along axis %d", join->operation,
                         kiln_shape_text(&first->shape).text, kiln_shape_text(&node->shape).text, join->axis);
    if (node->device != first->device)
        return kiln_fail(KILN_ERROR_ARGUMENT, "%s: the arrays are on different devices; move them to one",
                         join->operation);
    int64_t length = length_of(join, node);
    join->dtype = kiln_promote(join->dtype, node->dtype);
    join->pieces += length > 0;
    if (length > 0 && length < join->shortest)
        join->shortest = length;
    return kiln_size_add(join->operation, &join->shape.size[join->axis], length);
}

static kiln_status measure(joining *join)
{
    if (join->count == 0 || !join->arrays)
        return kiln_fail(KILN_ERROR_ARGUMENT, "%s: needs at least one array", join->operation);
    const kiln_node *first = kiln_handle_peek(join->operation, join->arrays[0]);
    if (!first || kiln_rank_require(join->operation, first->shape.rank + join->stacked) != KILN_OK ||
        kiln_axis_resolve(join->operation, first->shape.rank + join->stacked, &join->axis) != KILN_OK)
        return kiln_failure_code();
    join->device = first->device;
    join->shape = first->shape;
    join->shortest = INT64_MAX;
    if (join->stacked)
        kiln_view_insert(&(kiln_view){0}, &join->shape, join->axis, 0);
    join->shape.size[join->axis] = 0;
    for (size_t i = 0; i < join->count; i++) {
        const kiln_node *node = kiln_handle_peek(join->operation, join->arrays[i]);
        if (!node || add_piece(join, first, node) != KILN_OK)
            return kiln_failure_code();
    }
    return kiln_shape_check(join->operation, &join->shape, join->dtype);
}

/* A borrowed piece, in the result's type, over `span` positions of the axis. It begins at `start` and repeats
 * its ends outside its own range. */
static kiln_node *placed(const joining *join, kiln_node *node, int64_t start, int64_t span)
{
    kiln_shape shape = node->shape;
    kiln_view view = kiln_view_identity();
    int64_t length = length_of(join, node);
    if (join->stacked) {
        kiln_view_insert(&view, &shape, join->axis, span);
    } else if (length == 1) {
        view.step[join->axis] = 0;
    } else if (span > length) {
        view.start[join->axis] = -start;
        view.edge[join->axis] = KILN_EDGE_CLAMP;
    }
    shape.size[join->axis] = span;
    return kiln_convert(kiln_node_view(kiln_node_retain(node), &shape, &view), join->dtype);
}

static kiln_node *choose_pieces(const joining *join)
{
    kiln_node *result = NULL;
    int64_t start = 0;
    for (size_t i = 0; i < join->count && (result || start == 0); i++) {
        kiln_node *node = kiln_handle_peek(join->operation, join->arrays[i]);
        if (length_of(join, node) == 0)
            continue;
        kiln_node *piece = placed(join, node, start, join->shape.size[join->axis]);
        if (result) {
            kiln_node *inside =
                kiln_node_inside(join->device, &join->shape, join->axis, start, length_of(join, node));
            piece = kiln_choose(join->operation, inside, piece, result);
        }
        result = piece;
        start += length_of(join, node);
    }
    return result;
}

static kiln_status write_piece(const joining *join, kiln_node *result, kiln_node *node, int64_t start)
{
    int64_t length = length_of(join, node);
    if (node->count == 0)
        return KILN_OK;
    kiln_node *target = kiln_narrowed(kiln_node_retain(result), join->axis, start, length);
    kiln_node *piece = placed(join, node, 0, length);
    kiln_status status = target && piece ? kiln_eval_into(target, piece) : kiln_failure_code();
    kiln_node_release(target);
    kiln_node_release(piece);
    return status;
}

static kiln_node *write_pieces(const joining *join)
{
    kiln_node *result = kiln_node_allocate(join->device, join->dtype, &join->shape);
    int64_t start = 0;
    for (size_t i = 0; result && i < join->count; i++) {
        kiln_node *node = kiln_handle_peek(join->operation, join->arrays[i]);
        if (write_piece(join, result, node, start) != KILN_OK) {
            kiln_node_release(result);
            return NULL;
        }
        start += length_of(join, node);
    }
    return result;
}

static kiln_node *interleave_pieces(const joining *join)
{
    kiln_node *chosen = choose_pieces(join);
    if (!chosen || kiln_node_burden(chosen).nodes <= MOST_INTERLEAVED_NODES)
        return kiln_eval_contiguous(chosen);
    kiln_node_release(chosen);
    return write_pieces(join);
}

static kiln_array *join_arrays(joining join)
{
    if (measure(&join) != KILN_OK)
        return NULL;
    int64_t count = kiln_shape_count(&join.shape);
    bool alike = count <= SMALL_RESULT || join.shortest >= join.shape.size[join.axis] / LEAST_LAZY_SHARE;
    if (count > 0 && join.pieces <= MOST_LAZY_PIECES && alike)
        return kiln_result(choose_pieces(&join));
    /* Pieces that are written one after another share no work, and each passes over all of short rows. */
    int64_t length = join.shape.size[join.axis];
    bool stack = length == (int64_t)join.pieces;
    bool interleaved = count > SMALL_RESULT && (stack || join.axis == join.shape.rank - 1) &&
                       length <= kiln_short_join(join.device, join.dtype, stack);
    return kiln_result(interleaved ? interleave_pieces(&join) : write_pieces(&join));
}

kiln_array *kiln_concatenate(size_t count, const kiln_array *const *arrays, int axis)
{
    return join_arrays((joining){.operation = "concatenate", .count = count, .arrays = arrays, .axis = axis});
}

kiln_array *kiln_stack(size_t count, const kiln_array *const *arrays, int axis)
{
    return join_arrays(
        (joining){.operation = "stack", .count = count, .arrays = arrays, .axis = axis, .stacked = true});
}
