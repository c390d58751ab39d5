/* Constants, conversions and choices at any element type, on nodes; and the public calls that are just those.
 */
#include "base/error.h"
#include "ops/half.h"
#include "ops/operand.h"

/* Truncates and saturates, as a kernel's conversion does. */
static uint64_t integer_bits(kiln_dtype dtype, double value)
{
    const kiln_dtype_info *info = &kiln_dtypes[dtype];
    if (isnan(value))
        return 0;
    if (value >= (double)info->highest)
        return info->highest;
    if (value <= -(double)info->lowest)
        return info->lowest;
    return (value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value) & (info->lowest | info->highest);
}

static kiln_node *real_constant(kiln_device *device, kiln_dtype dtype, double value)
{
    uint64_t bits = value != 0;
    if (dtype == KILN_F32 || dtype == KILN_F64)
        bits = kiln_float_bits(dtype, value);
    else if (dtype == KILN_F16)
        bits = kiln_half_bits(value);
    else if (dtype != KILN_BOOL)
        bits = integer_bits(dtype, value);
    return kiln_node_number(device, dtype, bits);
}

kiln_node *kiln_constant(kiln_device *device, kiln_dtype dtype, double value)
{
    kiln_dtype part = kiln_dtype_part(dtype);
    kiln_node *real = real_constant(device, part, value);
    return part == dtype ? real : kiln_node_complex("constant", real, real_constant(device, part, 0));
}

kiln_node *kiln_constant_integer(kiln_device *device, kiln_dtype dtype, int64_t value)
{
    const kiln_dtype_info *info = &kiln_dtypes[dtype];
    if (!kiln_dtype_is(dtype, KILN_CLASS_INTEGER))
        return kiln_constant(device, dtype, (double)value);
    return kiln_node_number(device, dtype, (uint64_t)value & (info->lowest | info->highest));
}

static kiln_node *cast_real(kiln_node *node, kiln_dtype dtype)
{
    return !node || node->dtype == dtype ? node : kiln_node_cast(node, dtype);
}

kiln_node *kiln_convert(kiln_node *node, kiln_dtype dtype)
{
    if (!node || node->dtype == dtype)
        return node;
    kiln_dtype part = kiln_dtype_part(dtype);
    if (!kiln_dtype_is(node->dtype, KILN_CLASS_COMPLEX)) {
        if (part == dtype)
            return kiln_node_cast(node, dtype);
        kiln_node *zero = kiln_node_scalar(node->device, part, &node->shape, 0);
        return kiln_node_complex("cast", cast_real(node, part), zero);
    }
    if (part == dtype && dtype != KILN_BOOL)
        return cast_real(kiln_node_part(node, 0), dtype);
    kiln_node *real = cast_real(kiln_node_part(kiln_node_retain(node), 0), part);
    kiln_node *imaginary = cast_real(kiln_node_part(node, 1), part);
    if (dtype == KILN_BOOL)
        return kiln_node_apply("cast", KILN_OP_OR, real, imaginary, NULL);
    return kiln_node_complex("cast", real, imaginary);
}

kiln_node *kiln_flat_positions(kiln_device *device, const kiln_shape *shape)
{
    return kiln_node_iota(device, kiln_shape_count(shape) <= INT32_MAX ? KILN_I32 : KILN_I64, shape);
}

kiln_node *kiln_positions(kiln_device *device, const kiln_shape *shape, int axis)
{
    kiln_shape line = *shape;
    for (int i = 0; i < line.rank; i++)
        line.size[i] = i == axis ? shape->size[i] : 1;
    return kiln_flat_positions(device, &line);
}

kiln_node *kiln_choose(const char *operation, kiln_node *condition, kiln_node *a, kiln_node *b)
{
    if (!a || !kiln_dtype_is(a->dtype, KILN_CLASS_COMPLEX))
        return kiln_node_apply(operation, KILN_OP_WHERE, condition, a, b);
    kiln_node *real =
        kiln_node_apply(operation, KILN_OP_WHERE, kiln_node_retain(condition),
                        kiln_node_part(kiln_node_retain(a), 0), kiln_node_part(kiln_node_retain(b), 0));
    kiln_node *imaginary =
        kiln_node_apply(operation, KILN_OP_WHERE, condition, kiln_node_part(a, 1), kiln_node_part(b, 1));
    return kiln_node_complex(operation, real, imaginary);
}

kiln_array *(kiln_where)(kiln_operand condition, kiln_operand a, kiln_operand b)
{
    const kiln_operand choices[] = {a, b};
    kiln_dtype dtype;
    kiln_device *device, *condition_device;
    if (kiln_operands_promote("where", 1, &condition, &dtype, &condition_device) != KILN_OK ||
        kiln_operands_promote("where", 2, choices, &dtype, &device) != KILN_OK)
        return NULL;
    if (condition.kind == KILN_OPERAND_ARRAY)
        device = condition_device;
    kiln_node *chosen = kiln_operand_node("where", a, dtype, device);
    kiln_node *other = chosen ? kiln_operand_node("where", b, dtype, device) : NULL;
    return kiln_result(
        kiln_choose("where", kiln_operand_node("where", condition, KILN_BOOL, device), chosen, other));
}

kiln_array *(kiln_cast)(kiln_operand x, kiln_dtype dtype)
{
    kiln_dtype from;
    kiln_device *device;
    if (kiln_operands_promote("cast", 1, &x, &from, &device) != KILN_OK ||
        kiln_dtype_require("cast", dtype, KILN_CLASS_ANY) != KILN_OK)
        return NULL;
    if (kiln_operand_is_whole(x) && kiln_dtype_is(dtype, KILN_CLASS_INTEGER))
        return kiln_result(kiln_constant_integer(device, dtype, x.as.integer));
    kiln_node *node = kiln_operand_node("cast", x, dtype, device);
    if (node && kiln_shape_check("cast", &node->shape, dtype) != KILN_OK) {
        kiln_node_release(node);
        return NULL;
    }
    return kiln_result(node);
}

kiln_array *(kiln_bitcast)(kiln_operand x, kiln_dtype dtype)
{
    const unsigned numbers = KILN_CLASS_INTEGER | KILN_CLASS_FLOAT;
    kiln_dtype from;
    kiln_device *device;
    if (kiln_operands_promote("bitcast", 1, &x, &from, &device) != KILN_OK ||
        kiln_dtype_require("bitcast", from, numbers) != KILN_OK ||
        kiln_dtype_require("bitcast", dtype, numbers) != KILN_OK)
        return NULL;
    if (kiln_dtypes[from].size != kiln_dtypes[dtype].size) {
        kiln_fail(KILN_ERROR_TYPE, "bitcast: %s and %s differ in width", kiln_dtype_name(from),
                  kiln_dtype_name(dtype));
        return NULL;
    }
    kiln_node *node = kiln_operand_node("bitcast", x, from, device);
    return kiln_result(from == dtype ? node : kiln_node_bitcast(node, dtype));
}
