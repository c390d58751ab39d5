/* From users' operands to nodes: NumPy 2's promotion, weak numbers, and conversion between any two types.
 * Functions that take a node consume it and pass NULL on, as the constructors of graph/node.h do. */
#ifndef KILN_OPS_OPERAND_H
#define KILN_OPS_OPERAND_H

#include "eval/eval.h"

#include <kiln/elementwise.h>

/* The class of every type that has no imaginary part, and of every one that holds fractions. */
enum {
    KILN_CLASS_REAL = KILN_CLASS_BOOL | KILN_CLASS_INTEGER | KILN_CLASS_FLOAT,
    KILN_CLASS_INEXACT = KILN_CLASS_FLOAT | KILN_CLASS_COMPLEX,
    KILN_CLASS_ANY = KILN_CLASS_REAL | KILN_CLASS_COMPLEX
};

/* The smallest float or complex type that holds `dtype`. */
static inline kiln_dtype kiln_dtype_inexact(kiln_dtype dtype)
{
    return kiln_promote(dtype, KILN_F16);
}

/* The type of a complex type's parts; any other type itself. */
static inline kiln_dtype kiln_dtype_part(kiln_dtype dtype)
{
    return dtype == KILN_C64 ? KILN_F32 : dtype == KILN_C128 ? KILN_F64 : dtype;
}

/* The type that arithmetic on `dtype` is done in: f32 for f16, else itself. */
static inline kiln_dtype kiln_dtype_working(kiln_dtype dtype)
{
    return dtype == KILN_F16 ? KILN_F32 : dtype;
}

/* The type of a sum or a product: 64 bits for bools and integers. */
static inline kiln_dtype kiln_dtype_total(kiln_dtype dtype)
{
    if (kiln_dtype_is(dtype, KILN_CLASS_INEXACT))
        return dtype;
    return kiln_dtype_is(dtype, KILN_CLASS_UNSIGNED) ? KILN_U64 : KILN_I64;
}

/* Refuses a value that is no element type, and a type outside `classes`, a set of kiln_class. */
kiln_status kiln_dtype_require(const char *operation, kiln_dtype dtype, unsigned classes);

/* The type that the operands promote to, and the device of the first array among them, or else the thread's.
 */
kiln_status kiln_operands_promote(const char *operation, int count, const kiln_operand *operands,
                                  kiln_dtype *dtype, kiln_device **device);

/* A new reference to the operand as `dtype`. An array is converted; a number becomes a scalar of rank 0 on
 * `device`, or on the thread's device if that is NULL. An integer that `dtype` cannot hold is an error. */
kiln_node *kiln_operand_node(const char *operation, kiln_operand operand, kiln_dtype dtype,
                             kiln_device *device);

/* The same for an operand that is known to be a number, and a device that is not NULL. */
kiln_node *kiln_number_node(const char *operation, kiln_operand operand, kiln_dtype dtype,
                            kiln_device *device);

/* Whether a plain integer or bool lies below (-1), within (0) or above (1) the range of an integer type. */
int kiln_operand_beyond(kiln_operand operand, kiln_dtype dtype);

/* Refuses a plain integer that lies beyond the range of `dtype`, if that is an integer type. */
kiln_status kiln_operand_require(const char *operation, kiln_operand operand, kiln_dtype dtype);

/* Whether the operand is a plain integer or bool. */
static inline bool kiln_operand_is_whole(kiln_operand operand)
{
    return operand.kind == KILN_OPERAND_BOOL || operand.kind == KILN_OPERAND_INTEGER ||
           operand.kind == KILN_OPERAND_UNSIGNED;
}

/* A plain number as the nearest double. */
double kiln_operand_value(kiln_operand operand);

/* kiln_cast on a node: between any two types, complex ones included. */
kiln_node *kiln_convert(kiln_node *node, kiln_dtype dtype);

/* Scalars of rank 0 and of any type, converted from the value as kiln_cast would. */
kiln_node *kiln_constant(kiln_device *device, kiln_dtype dtype, double value);
kiln_node *kiln_constant_integer(kiln_device *device, kiln_dtype dtype, int64_t value);

/* Each element's position along one axis of a shape, with size 1 on the other axes. It is KILN_I32 if that
 * holds the axis's length, else KILN_I64. */
kiln_node *kiln_positions(kiln_device *device, const kiln_shape *shape, int axis);

/* The same for each element's row-major position in the whole shape. */
kiln_node *kiln_flat_positions(kiln_device *device, const kiln_shape *shape);

/* The thread's device, for a new array of this type and shape; NULL with an error if either is bad. */
kiln_device *kiln_device_for(const char *operation, kiln_dtype dtype, const kiln_shape *shape);

/* WHERE at any type, complex ones included. `condition` is bool; `a` and `b` have one type. */
kiln_node *kiln_choose(const char *operation, kiln_node *condition, kiln_node *a, kiln_node *b);

/* Kiln's broadcast_to on a node: a shape that it does not stretch to is an error of `operation`. */
kiln_node *kiln_stretch(const char *operation, kiln_node *node, const kiln_shape *shape);

#endif
