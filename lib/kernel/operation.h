/* The scalar operations of operations.def, as data. */
#ifndef KILN_KERNEL_OPERATION_H
#define KILN_KERNEL_OPERATION_H

#include "kernel/dtype.h"

typedef enum kiln_op {
#define OPERATION(id, name, signature, cost) KILN_OP_##id,
#include "kernel/operations.def"
    KILN_OP_COUNT
} kiln_op;

/* With V the type that an operation is applied at. */
typedef enum kiln_signature {
    KILN_SIGNATURE_UNARY,   /* V -> V */
    KILN_SIGNATURE_BINARY,  /* V, V -> V */
    KILN_SIGNATURE_TERNARY, /* V, V, V -> V */
    KILN_SIGNATURE_COMPARE, /* V, V -> bool */
    KILN_SIGNATURE_CHOOSE   /* bool, V, V -> V */
} kiln_signature;

typedef enum kiln_op_source {
    KILN_SOURCE_TABLE,
    KILN_SOURCE_EXACT,
    KILN_SOURCE_VECTOR,
    KILN_SOURCE_SCALAR
} kiln_op_source;

typedef enum kiln_op_own { KILN_OWN_NEVER, KILN_OWN_SPARE, KILN_OWN_ALWAYS } kiln_op_own;

typedef struct kiln_op_info {
    const char *name;
    kiln_signature signature;
    kiln_op_source source;
    kiln_op_own own;
    unsigned cost;
} kiln_op_info;

extern const kiln_op_info kiln_ops[KILN_OP_COUNT];

/* A product of 64-bit integers is made of three or four products of halves. */
static inline unsigned kiln_op_cost(kiln_op op, kiln_dtype type)
{
    bool by_halves =
        (type == KILN_I64 || type == KILN_U64) && (op == KILN_OP_MULTIPLY || op == KILN_OP_DIVIDE_BY);
    return kiln_ops[op].cost * (by_halves ? 4 : 1);
}

static inline int kiln_op_arity(kiln_op op)
{
    kiln_signature signature = kiln_ops[op].signature;
    if (signature == KILN_SIGNATURE_UNARY)
        return 1;
    return signature == KILN_SIGNATURE_BINARY || signature == KILN_SIGNATURE_COMPARE ? 2 : 3;
}

/* The text of the table's body for `op` at `type`; NULL for a library function or a type that it lacks. */
const char *kiln_op_body(kiln_op op, kiln_dtype type);

/* What a reduction by `op` starts from, as bits. ABOVE goes with MAXIMUM and BELOW with MINIMUM. */
uint64_t kiln_op_identity(kiln_op op, kiln_dtype type);

#endif
