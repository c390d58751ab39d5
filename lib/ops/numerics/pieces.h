/* Work whose intermediates are many times its operands, done a box of positions at a time. */
#ifndef KILN_OPS_NUMERICS_PIECES_H
#define KILN_OPS_NUMERICS_PIECES_H

#include "ops/numerics/common.h"

/* A call may take this much scratch memory, however small its operands. */
#define KILN_FREE_SCRATCH_BYTES (2.0 * 1024 * 1024)

typedef struct kiln_box {
    int64_t first[KILN_MAX_RANK];
    kiln_shape shape;
} kiln_box;

typedef struct kiln_pieces {
    const kiln_device *device;
    kiln_shape space;     /* of the positions */
    double bytes_each;    /* of the intermediates for one position */
    double operand_bytes; /* a piece stays below half of this, unless that is very little */
} kiln_pieces;

/* Whole along the last axes, and in equal parts along the one before those. The space is not empty. */
kiln_shape kiln_piece_shape(const kiln_pieces *pieces);

/* Calls `work` for boxes that cover the space, each time in a new scope, until it fails. */
typedef kiln_status kiln_piece_work(void *context, const kiln_box *box);
kiln_status kiln_in_pieces(const kiln_pieces *pieces, kiln_piece_work *work, void *context);

/* The same with boxes of the shape `most`, or less at the far ends. The space is not empty. */
kiln_status kiln_in_boxes(const kiln_shape *space, kiln_shape most, kiln_piece_work *work, void *context);

static inline kiln_array *kiln_box_of(const kiln_array *array, const kiln_box *box)
{
    return kiln_reframe(array, box->first, box->shape, KILN_PAD_ZERO);
}

/* An uninitialised array on the device of `like`, and the way to fill a view of it with a value of its shape.
 */
kiln_array *kiln_blank_beside(const kiln_array *like, kiln_dtype dtype, kiln_shape shape);
kiln_status kiln_fill(const kiln_array *view, const kiln_array *value);

/* An array's size in bytes, or 0 for NULL. */
double kiln_bytes_of(const kiln_array *array);

#endif
