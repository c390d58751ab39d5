/* NumPy 2's promotion, and the way from a user's operand to a node of the promoted type. */
#include "ops/operand.h"

#include "base/error.h"

#include <inttypes.h>

/* Bytes in the narrowest float that holds each value of the type, or each part, as nearly as any does. */
static unsigned float_width(kiln_dtype dtype)
{
    unsigned size = kiln_dtypes[kiln_dtype_part(dtype)].size;
    if (kiln_dtype_is(dtype, KILN_CLASS_INEXACT))
        return size;
    return size < 4 ? 2 * size : 8;
}

static kiln_dtype promote_inexact(kiln_dtype low, kiln_dtype high)
{
    unsigned width = float_width(low) > float_width(high) ? float_width(low) : float_width(high);
    if (kiln_dtype_is(high, KILN_CLASS_COMPLEX))
        return width == 8 ? KILN_C128 : KILN_C64;
    if (width == 2)
        return KILN_F16;
    return width == 8 ? KILN_F64 : KILN_F32;
}

kiln_dtype kiln_promote(kiln_dtype a, kiln_dtype b)
{
    /* The enumeration runs through the classes in order, each from narrow to wide. */
    kiln_dtype low = (unsigned)a < (unsigned)b ? a : b, high = low == a ? b : a;
    if (low == high || low == KILN_BOOL || (unsigned)high >= KILN_DTYPE_COUNT)
        return high;
    if (kiln_dtype_is(high, KILN_CLASS_INEXACT))
        return promote_inexact(low, high);
    if (kiln_dtypes[low].class == kiln_dtypes[high].class)
        return high;
    if (kiln_dtypes[low].size > kiln_dtypes[high].size)
        return low;
    return high == KILN_U64 ? KILN_F64 : (kiln_dtype)(KILN_I16 + (high - KILN_U8));
}

/* The likeliest remedy for a type outside `classes`. */
static const char *classes_text(unsigned classes)
{
    if (!(classes & KILN_CLASS_INTEGER))
        return classes & KILN_CLASS_FLOAT ? "a float" : "another";
    return classes & KILN_CLASS_FLOAT ? "an integer or float" : "an integer";
}

kiln_status kiln_dtype_require(const char *operation, kiln_dtype dtype, unsigned classes)
{
    if ((unsigned)dtype >= KILN_DTYPE_COUNT)
        return kiln_fail(KILN_ERROR_TYPE, "%s: %d is not an element type; use one such as KILN_F32",
                         operation, (int)dtype);
    if (kiln_dtype_is(dtype, classes))
        return KILN_OK;
    return kiln_fail(KILN_ERROR_TYPE, "%s: not defined for %s; use %s type", operation,
                     kiln_dtype_name(dtype), classes_text(classes));
}

static kiln_status fail_kind(const char *operation, kiln_operand operand)
{
    return kiln_fail(KILN_ERROR_ARGUMENT, "%s: %d is not a kind of operand; make operands with KILN_OPERAND",
                     operation, (int)operand.kind);
}

static bool exceeds_i64(kiln_operand operand)
{
    return operand.kind == KILN_OPERAND_UNSIGNED && operand.as.natural > INT64_MAX;
}

kiln_status kiln_operands_promote(const char *operation, int count, const kiln_operand *operands,
                                  kiln_dtype *dtype, kiln_device **device)
{
    kiln_dtype strong = KILN_BOOL;
    bool real = false, integer = false, large = false;
    *device = NULL;
    for (int i = 0; i < count; i++) {
        kiln_operand_kind kind = operands[i].kind;
        if (kind == KILN_OPERAND_ARRAY) {
            const kiln_node *node = kiln_handle_peek(operation, operands[i].as.array);
            if (!node)
                return kiln_failure_code();
            strong = kiln_promote(strong, node->dtype);
            *device = *device ? *device : node->device;
        } else if ((unsigned)kind > KILN_OPERAND_REAL) {
            return fail_kind(operation, operands[i]);
        } else {
            real |= kind == KILN_OPERAND_REAL;
            integer |= kind != KILN_OPERAND_BOOL;
            large |= exceeds_i64(operands[i]);
        }
    }
    if (real && !kiln_dtype_is(strong, KILN_CLASS_INEXACT))
        strong = KILN_F64;
    else if (integer && strong == KILN_BOOL)
        strong = large ? KILN_U64 : KILN_I64;
    *dtype = strong;
    if (!*device)
        *device = kiln_device_current();
    return *device ? KILN_OK : kiln_failure_code();
}

int kiln_operand_beyond(kiln_operand operand, kiln_dtype dtype)
{
    uint64_t highest = kiln_dtypes[dtype].highest;
    if (operand.kind == KILN_OPERAND_UNSIGNED || operand.as.integer >= 0)
        return operand.as.natural > highest;
    return kiln_dtype_is(dtype, KILN_CLASS_SIGNED) && ~operand.as.natural <= highest ? 0 : -1;
}

double kiln_operand_value(kiln_operand operand)
{
    if (operand.kind == KILN_OPERAND_REAL)
        return operand.as.real;
    return operand.kind == KILN_OPERAND_UNSIGNED ? (double)operand.as.natural : (double)operand.as.integer;
}

kiln_status kiln_operand_require(const char *operation, kiln_operand operand, kiln_dtype dtype)
{
    int side = kiln_dtype_is(dtype, KILN_CLASS_INTEGER) ? kiln_operand_beyond(operand, dtype) : 0;
    if (side == 0)
        return KILN_OK;
    return kiln_fail(KILN_ERROR_ARGUMENT,
                     "%s: the integer %s%" PRIu64 " does not fit %s; use a type that holds it", operation,
                     side < 0 ? "-" : "", side < 0 ? 0 - operand.as.natural : operand.as.natural,
                     kiln_dtype_name(dtype));
}

kiln_node *kiln_operand_node(const char *operation, kiln_operand operand, kiln_dtype dtype,
                             kiln_device *device)
{
    if (operand.kind == KILN_OPERAND_ARRAY) {
        kiln_node *node = kiln_handle_node(operation, operand.as.array);
        return node && node->dtype == dtype ? node : kiln_convert(node, dtype);
    }
    if ((unsigned)operand.kind > KILN_OPERAND_REAL) {
        fail_kind(operation, operand);
        return NULL;
    }
    device = device ? device : kiln_device_current();
    return device ? kiln_number_node(operation, operand, dtype, device) : NULL;
}

kiln_node *kiln_number_node(const char *operation, kiln_operand operand, kiln_dtype dtype,
                            kiln_device *device)
{
    if (dtype == KILN_F32 || dtype == KILN_F64)
        return kiln_node_number(device, dtype, kiln_float_bits(dtype, kiln_operand_value(operand)));
    if (operand.kind == KILN_OPERAND_REAL || !kiln_dtype_is(dtype, KILN_CLASS_INTEGER))
        return kiln_constant(device, dtype, kiln_operand_value(operand));
    if (kiln_operand_require(operation, operand, dtype) != KILN_OK)
        return NULL;
    return kiln_constant_integer(device, dtype, operand.as.integer);
}
