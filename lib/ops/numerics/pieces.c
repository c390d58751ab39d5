/* Sizes the pieces, and walks over them. */
#include "ops/numerics/pieces.h"

#include "kernel/counting.h"

#include <math.h>

/* A smaller piece would spend its time on launches. */
#define LEAST_BYTES (KILN_FREE_SCRATCH_BYTES / 2)
/* On a processor a piece stays in the caches. */
#define BYTES_PER_CORE (2.0 * 1024 * 1024)
/* Large enough that a piece's launches cost nothing on any other device. */
#define MOST_BYTES (64.0 * 1024 * 1024)

kiln_shape kiln_piece_shape(const kiln_pieces *pieces)
{
    const kiln_device_info *info = &pieces->device->info;
    double best = info->host_memory ? fmin(info->units * BYTES_PER_CORE, MOST_BYTES) : MOST_BYTES;
    double bytes = fmax(fmin(best, pieces->operand_bytes / 2), LEAST_BYTES);
    int64_t room = (int64_t)(bytes / fmax(pieces->bytes_each, 1));
    kiln_shape shape = pieces->space;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        int64_t length = shape.size[axis];
        shape.size[axis] = kiln_divide_up(length, kiln_divide_up(length, kiln_larger(room, 1)));
        room /= length;
    }
    return shape;
}

kiln_status kiln_in_pieces(const kiln_pieces *pieces, kiln_piece_work *work, void *context)
{
    return kiln_shape_count(&pieces->space)
               ? kiln_in_boxes(&pieces->space, kiln_piece_shape(pieces), work, context)
               : KILN_OK;
}

kiln_status kiln_in_boxes(const kiln_shape *space, kiln_shape most, kiln_piece_work *work, void *context)
{
    kiln_box box = {.shape = most};
    kiln_status status = KILN_OK;
    for (int moved = 0; moved >= 0 && status == KILN_OK;) {
        for (int axis = 0; axis < space->rank; axis++)
            box.shape.size[axis] = kiln_lesser(most.size[axis], space->size[axis] - box.first[axis]);
        kiln_scope *scope = kiln_scope_open();
        status = work(context, &box);
        kiln_scope_close(scope);
        for (moved = space->rank - 1;
             moved >= 0 && (box.first[moved] += most.size[moved]) >= space->size[moved]; moved--)
            box.first[moved] = 0;
    }
    return status;
}

kiln_array *kiln_blank_beside(const kiln_array *like, kiln_dtype dtype, kiln_shape shape)
{
    const kiln_node *beside = kiln_handle_peek("empty", like);
    return beside ? kiln_result(kiln_node_allocate(beside->device, dtype, &shape)) : NULL;
}

kiln_status kiln_fill(const kiln_array *view, const kiln_array *value)
{
    kiln_node *target = kiln_handle_peek("fill", view);
    kiln_node *source = target ? kiln_handle_peek("fill", kiln_cast(value, target->dtype)) : NULL;
    return source ? kiln_eval_into(target, source) : kiln_failure_code();
}

double kiln_bytes_of(const kiln_array *array)
{
    return array ? (double)kiln_size(array) * (double)kiln_dtype_size(kiln_dtype_of(array)) : 0;
}
