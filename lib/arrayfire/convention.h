/* ArrayFire's conventions for shapes and types, and the checks that many functions share.
 *
 * Its column-major (d0, d1, d2, d3) is Kiln's row-major (d3, d2, d1, d0), so every array here has rank 4. A
 * check that fails records an error and returns false. */
#ifndef KILN_ARRAYFIRE_CONVENTION_H
#define KILN_ARRAYFIRE_CONVENTION_H

#include "handle.h"

#define COUNT_OF(list) (sizeof(list) / sizeof *(list))

/* Takes the brackets off a list that was one argument of a macro. */
#define LIST(...) __VA_ARGS__

static inline int axis_of(int64_t dim)
{
    return (int)(AF_MAX_DIMS - 1 - dim);
}

/* For a reduction, which keeps its axis. */
static inline kiln_axes along(int64_t dim)
{
    return KILN_KEEP(KILN_AXIS(axis_of(dim)));
}

#define EVERY_DIM KILN_KEEP(KILN_ALL)

static inline int64_t size_of(const kiln_array *x, int64_t dim)
{
    return x ? kiln_length(x, axis_of(dim)) : 0;
}

static inline kiln_shape dims_of(int64_t d0, int64_t d1, int64_t d2, int64_t d3)
{
    return (kiln_shape){AF_MAX_DIMS, {d3, d2, d1, d0}};
}

static inline kiln_shape shape_from(const dim_t *dims)
{
    return dims_of(dims[0], dims[1], dims[2], dims[3]);
}

static inline bool same_sizes(const dim_t *a, const dim_t *b)
{
    return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])) == 0;
}

static inline dim_t elements_of(const dim_t *dims)
{
    return dims[0] * dims[1] * dims[2] * dims[3];
}

/* Whether dimensions are neither empty nor near a size that Kiln refuses, so that their array can wait. */
static inline bool is_ordinary(const dim_t *dims)
{
    dim_t count = 0;
    return (dims[0] | dims[1] | dims[2] | dims[3]) > 0 && !__builtin_mul_overflow(dims[0], dims[1], &count) &&
           !__builtin_mul_overflow(count, dims[2], &count) &&
           !__builtin_mul_overflow(count, dims[3], &count) && (uint64_t)(count - 1) >> 48 == 0;
}

/* `length` along one dimension, and 1 along the others. */
static inline kiln_shape line_along(int64_t dim, int64_t length)
{
    kiln_shape shape = dims_of(1, 1, 1, 1);
    shape.size[axis_of(dim)] = length;
    return shape;
}

/* All the elements, of an array of any rank, along dimension 0. */
static inline kiln_array *column_of(const kiln_array *x)
{
    return kiln_reshape(x, line_along(0, kiln_size(x)));
}

/* Exchanges rows and columns. ArrayFire's matrices are the transposes of Kiln's. */
static inline kiln_array *transposed(const kiln_array *x)
{
    return kiln_swap_axes(x, -1, -2);
}

static inline kiln_array *as_type(kiln_array *x, kiln_dtype dtype)
{
    return x && kiln_dtype_of(x) == dtype ? x : kiln_cast(x, dtype);
}

static inline bool is_empty(const kiln_array *x)
{
    return kiln_size(x) == 0;
}

/* Sets of element types. */
#define TYPE(name) (1U << KILN_##name)
enum {
    COMPLEX = TYPE(C64) | TYPE(C128),
    FLOAT = TYPE(F16) | TYPE(F32) | TYPE(F64),
    INEXACT = FLOAT | COMPLEX,
    LAPACK = INEXACT & ~TYPE(F16),
    SIGNED = TYPE(I8) | TYPE(I16) | TYPE(I32) | TYPE(I64),
    INTEGER = SIGNED | TYPE(U8) | TYPE(U16) | TYPE(U32) | TYPE(U64),
    EXACT = INTEGER | TYPE(BOOL),
    REAL = EXACT | FLOAT,
    ANY_TYPE = REAL | COMPLEX
};

static inline bool is_among(kiln_dtype dtype, unsigned types)
{
    return (1U << dtype & types) != 0;
}

static inline bool holds(const kiln_array *x, unsigned types)
{
    return x && is_among(kiln_dtype_of(x), types);
}

/* The type in which maths is done: integers become f32. */
static inline kiln_dtype inexact_type(kiln_dtype dtype)
{
    return is_among(dtype, INEXACT) ? dtype : KILN_F32;
}

/* Whether ArrayFire's type for it is b8. */
static inline bool is_b8(const kiln_array *x)
{
    return holds(x, i8_is_b8() ? TYPE(BOOL) | TYPE(I8) : TYPE(BOOL));
}

/* A b8 as bytes, for arithmetic. */
static inline kiln_array *as_bytes(kiln_array *x)
{
    kiln_af_this_call.met |= BYTES_OF_B8;
    return as_type(x, KILN_I8);
}

/* A b8 as 0 and 1, and any other array as it is. */
static inline kiln_array *b8_as_truth(kiln_array *x)
{
    return is_b8(x) ? as_type(x, KILN_BOOL) : x;
}

/* `target`, as bytes if it is a b8 that is to take those of `values`. */
static inline kiln_array *able_to_hold(kiln_array *target, const kiln_array *values)
{
    return kiln_af_this_call.met & BYTES_OF_B8 && holds(target, TYPE(BOOL)) && holds(values, TYPE(I8))
               ? as_bytes(target)
               : target;
}

/* Kiln's type for ArrayFire's, with an error for a number that is none; and the reverse. */
kiln_dtype kiln_af_type(af_dtype type);
af_dtype kiln_af_type_for(kiln_dtype dtype);
const char *kiln_af_type_name(kiln_dtype dtype);

kiln_dtype kiln_af_promote(kiln_dtype a, kiln_dtype b);

/* The type of a sum or a scan: narrow integers get 32 bits, and f16 becomes f32. */
kiln_dtype kiln_af_widened(kiln_dtype dtype);

/* ArrayFire's numdims, which ignores trailing ones and is 0 for an empty array. */
int kiln_af_rank(const kiln_array *x);
int kiln_af_rank_of_dims(const dim_t *dims);

/* Whether exactly one dimension exceeds 1, and none is empty. */
bool kiln_af_is_vector(const kiln_array *x);

/* The shape for a list of dimensions, where none at all means an empty array. It also starts the thread's
 * device, on which a new array is about to be made. The rank is -1 on failure, which Kiln's calls pass on. */
kiln_shape kiln_af_shape(unsigned ndims, const dim_t *dims);

/* The same for an array that is given elements, of which no listed dimension may be 0. */
kiln_shape kiln_af_filled_shape(unsigned ndims, const dim_t *dims);

/* A copy of the host's elements. */
kiln_array *kiln_af_from_host(const void *data, kiln_dtype dtype, kiln_shape shape);

/* The number that an array of the type holds for `value`: integers wrap. A b8 may need bytes for it. */
kiln_operand kiln_af_fitted(kiln_operand value, kiln_dtype *dtype);

/* A constant of such a number. Passes NULL on. */
kiln_array *kiln_af_constant_on(kiln_device *device, kiln_operand value, kiln_dtype dtype, kiln_shape shape);

static inline kiln_array *nothing_beside(const kiln_array *x, kiln_dtype dtype)
{
    return kiln_af_constant_on(kiln_device_of(x), KILN_OPERAND(0), dtype, line_along(0, 0));
}

/* 0, 1, ..., as i64 of this shape on the device of `x`. */
kiln_array *kiln_af_iota_beside(const kiln_array *x, kiln_shape shape);

typedef struct kiln_af_text {
    char text[96];
} kiln_af_text;

/* "[2 3 1 1]" */
kiln_af_text kiln_af_dims_text(kiln_shape shape);
#define DIMS_TEXT(x) (kiln_af_dims_text(kiln_shape_of(x)).text)

bool kiln_af_equal_shapes(kiln_shape a, kiln_shape b);
bool kiln_af_same_dims(const kiln_array *a, const kiln_array *b, af_err code);
bool kiln_af_same_type(const kiln_array *a, const kiln_array *b, af_err code);

/* That each dimension is the same in both, or 1 in either. */
bool kiln_af_stretchable(const kiln_array *a, const kiln_array *b, af_err code);

bool kiln_af_takes(const kiln_array *x, unsigned types, af_err code);

static inline bool valid_dim(int64_t dim)
{
    return REQUIRE(dim >= 0 && dim < AF_MAX_DIMS, AF_ERR_ARG,
                   "the dimension is %lld, but must be from 0 to 3", (long long)dim);
}

static inline bool not_empty(const kiln_array *x)
{
    return x && REQUIRE(!is_empty(x), AF_ERR_ARG, "the array is empty");
}

/* Reads the one element of `x`. `imaginary` may be NULL, unless that is complex. */
bool kiln_af_read(double *real, double *imaginary, const kiln_array *x);

/* malloc, with an error on failure. */
void *kiln_af_allocate(size_t bytes);

/* Closes a stream of open_memstream, which may be NULL, and hands its text to the caller if it was `written`.
 */
bool kiln_af_close_text(char **out, FILE *file, char **text, bool written);

#endif
