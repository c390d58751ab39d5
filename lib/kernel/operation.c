/* Expands operations.def into tables. */
#include "kernel/operation.h"

const kiln_op_info kiln_ops[KILN_OP_COUNT] = {
#define OPERATION(id, name, signature, cost)                                                                 \
    {#name, KILN_SIGNATURE_##signature, KILN_SOURCE_TABLE, KILN_OWN_NEVER, cost},
#define LIBRARY(id, name, signature, cost, source, own)                                                      \
    {#name, KILN_SIGNATURE_##signature, KILN_SOURCE_##source, KILN_OWN_##own, cost},
#include "kernel/operations.def"
};

enum {
    TYPES_BOOL = 1 << KILN_BOOL,
    TYPES_SIGNED = 1 << KILN_I8 | 1 << KILN_I16 | 1 << KILN_I32 | 1 << KILN_I64,
    TYPES_UNSIGNED = 1 << KILN_U8 | 1 << KILN_U16 | 1 << KILN_U32 | 1 << KILN_U64,
    TYPES_INTEGER = TYPES_SIGNED | TYPES_UNSIGNED,
    TYPES_FLOAT = 1 << KILN_F32 | 1 << KILN_F64,
    TYPES_NUMBER = TYPES_INTEGER | TYPES_FLOAT
};

static const struct {
    kiln_op op;
    unsigned types;
    const char *text;
} bodies[] = {
#define BOOLS(id, ...) {KILN_OP_##id, TYPES_BOOL, #__VA_ARGS__},
#define SIGNED(id, ...) {KILN_OP_##id, TYPES_SIGNED, #__VA_ARGS__},
#define UNSIGNED(id, ...) {KILN_OP_##id, TYPES_UNSIGNED, #__VA_ARGS__},
#define INTEGERS(id, ...) {KILN_OP_##id, TYPES_INTEGER, #__VA_ARGS__},
#define FLOATS(id, ...) {KILN_OP_##id, TYPES_FLOAT, #__VA_ARGS__},
#define NUMBERS(id, ...) {KILN_OP_##id, TYPES_NUMBER, #__VA_ARGS__},
#define EVERY(id, ...) {KILN_OP_##id, TYPES_NUMBER | TYPES_BOOL, #__VA_ARGS__},
#define ONLY_F32(id, ...) {KILN_OP_##id, 1 << KILN_F32, #__VA_ARGS__},
#define ONLY_U64(id, ...) {KILN_OP_##id, 1 << KILN_U64, #__VA_ARGS__},
#include "kernel/operations.def"
};

const char *kiln_op_body(kiln_op op, kiln_dtype type)
{
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        if (bodies[i].op == op && (bodies[i].types >> type & 1))
            return bodies[i].text;
    return NULL;
}

uint64_t kiln_op_identity(kiln_op op, kiln_dtype type)
{
    const kiln_dtype_info *info = &kiln_dtypes[type];
    switch (op) {
    case KILN_OP_MULTIPLY:
        return info->one;
    case KILN_OP_AND:
        return info->lowest | info->highest;
    case KILN_OP_MAXIMUM:
    case KILN_OP_ABOVE:
        return info->lowest;
    case KILN_OP_MINIMUM:
    case KILN_OP_BELOW:
        return info->highest;
    case KILN_OP_FMAX:
    case KILN_OP_FMIN:
        return kiln_float_bits(type, __builtin_nan(""));
    default:
        return 0;
    }
}
