/* ArrayFire's conventions for shapes and types, and the checks that many functions share. */
#include "convention.h"

#include "device.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In the order of promotion. */
#define TYPES(X)                                                                                             \
    X(b8, BOOL)                                                                                              \
    X(s8, I8)                                                                                                \
    X(u8, U8)                                                                                                \
    X(s16, I16)                                                                                              \
    X(u16, U16)                                                                                              \
    X(s32, I32)                                                                                              \
    X(u32, U32) X(s64, I64) X(u64, U64) X(f16, F16) X(f32, F32) X(f64, F64) X(c32, C64) X(c64, C128)

#define PLACE(theirs, ours) PLACE_##ours,
enum { TYPES(PLACE) };

#define BY_OURS(theirs, ours) [KILN_##ours] = {#theirs, theirs, PLACE_##ours},
static const struct {
    const char *name;
    af_dtype type;
    int place;
} types[] = {TYPES(BY_OURS)};

kiln_dtype kiln_af_type(af_dtype type)
{
#define BY_THEIRS(theirs, ours) [theirs] = KILN_##ours,
    static const kiln_dtype ours[] = {TYPES(BY_THEIRS)};
    if (type == s8)
        kiln_af_this_call.met |= TRUE_S8;
    return REQUIRE((unsigned)type < COUNT_OF(ours), AF_ERR_TYPE, "%d is not an element type", (int)type)
               ? ours[type]
               : KILN_F32;
}

static kiln_dtype as_seen(kiln_dtype dtype)
{
    return dtype == KILN_I8 && i8_is_b8() ? KILN_BOOL : dtype;
}

af_dtype kiln_af_type_for(kiln_dtype dtype)
{
    return types[as_seen(dtype)].type;
}

const char *kiln_af_type_name(kiln_dtype dtype)
{
    return types[as_seen(dtype)].name;
}

kiln_dtype kiln_af_promote(kiln_dtype a, kiln_dtype b)
{
    kiln_dtype higher = types[a].place > types[b].place ? a : b;
    return higher == KILN_C64 && (a == KILN_F64 || b == KILN_F64) ? KILN_C128 : higher;
}

kiln_dtype kiln_af_widened(kiln_dtype dtype)
{
    if (kiln_dtype_size(dtype) >= sizeof(int32_t))
        return dtype;
    return dtype == KILN_F16 ? KILN_F32 : is_among(as_seen(dtype), SIGNED) ? KILN_I32 : KILN_U32;
}

int kiln_af_rank_of_dims(const dim_t *dims)
{
    if (!dims[0] || !dims[1] || !dims[2] || !dims[3])
        return 0;
    return dims[3] > 1 ? 4 : dims[2] > 1 ? 3 : dims[1] > 1 ? 2 : 1;
}

int kiln_af_rank(const kiln_array *x)
{
    kiln_shape shape = kiln_shape_of(x);
    return x ? kiln_af_rank_of_dims((dim_t[]){shape.size[3], shape.size[2], shape.size[1], shape.size[0]})
             : 0;
}

bool kiln_af_is_vector(const kiln_array *x)
{
    return kiln_size(x) > 1 && size_of(x, kiln_af_rank(x) - 1) == kiln_size(x);
}

kiln_shape kiln_af_shape(unsigned ndims, const dim_t *dims)
{
    kiln_shape shape = line_along(0, 0);
    bool valid = REQUIRE(ndims <= AF_MAX_DIMS, AF_ERR_SIZE, "%u dimensions are more than 4", ndims) &&
                 (ndims == 0 || GIVEN(dims));
    for (unsigned dim = 0; valid && dim < ndims; dim++) {
        valid = REQUIRE(dims[dim] >= 0, AF_ERR_SIZE, "dimension %u is %lld", dim, dims[dim]);
        shape.size[axis_of(dim)] = dims[dim];
    }
    if (!valid || !kiln_af_device())
        shape.rank = -1;
    return shape;
}

kiln_shape kiln_af_filled_shape(unsigned ndims, const dim_t *dims)
{
    kiln_shape shape = kiln_af_shape(ndims, dims);
    for (unsigned dim = 0; shape.rank > 0 && dim < ndims; dim++)
        if (!REQUIRE(dims[dim] > 0, AF_ERR_SIZE, "dimension %u is 0; an empty array has no dimensions", dim))
            shape.rank = -1;
    return shape;
}

/* The low bits of an integer, as a number that the type holds. */
static kiln_operand wrapped(uint64_t bits, kiln_dtype dtype)
{
    size_t spare = 8 * (sizeof bits - kiln_dtype_size(dtype));
    return is_among(dtype, SIGNED) ? kiln_operand_integer((int64_t)(bits << spare) >> spare)
                                   : kiln_operand_unsigned(bits << spare >> spare);
}

kiln_operand kiln_af_fitted(kiln_operand value, kiln_dtype *dtype)
{
    bool real = value.kind == KILN_OPERAND_REAL;
    if (!is_among(*dtype, EXACT) || (real && !(fabs(value.as.real) < 0x1p63)))
        return value;
    value = wrapped(real ? (uint64_t)(int64_t)value.as.real : value.as.natural,
                    *dtype == KILN_BOOL ? KILN_I8 : *dtype);
    if (*dtype == KILN_BOOL && value.as.natural > 1) {
        kiln_af_this_call.met |= BYTES_OF_B8;
        *dtype = KILN_I8;
    }
    return value;
}

kiln_array *kiln_af_constant_on(kiln_device *device, kiln_operand value, kiln_dtype dtype, kiln_shape shape)
{
    kiln_device *home = kiln_af_visit(device);
    kiln_array *constant = home ? kiln_full(value, dtype, shape) : NULL;
    kiln_af_come_home(home);
    return constant;
}

kiln_array *kiln_af_from_host(const void *data, kiln_dtype dtype, kiln_shape shape)
{
    kiln_array *copy = kiln_af_refused() ? NULL : kiln_from_host(data, dtype, shape);
    if (!copy || dtype != KILN_BOOL)
        return copy;
    unsigned char bits = 0;
    for (const unsigned char *byte = data, *end = byte + kiln_size(copy); byte < end; byte++)
        bits |= *byte;
    if (bits <= 1)
        return copy;
    kiln_release(copy);
    kiln_af_this_call.met |= BYTES_OF_B8;
    return kiln_from_host(data, KILN_I8, shape);
}

kiln_array *kiln_af_iota_beside(const kiln_array *x, kiln_shape shape)
{
    kiln_device *home = x ? kiln_af_visit(kiln_device_of(x)) : NULL;
    kiln_array *iota = home ? kiln_iota(KILN_I64, shape) : NULL;
    kiln_af_come_home(home);
    return iota;
}

kiln_af_text kiln_af_dims_text(kiln_shape shape)
{
    kiln_af_text dims;
    snprintf(dims.text, sizeof dims.text, "[%lld %lld %lld %lld]", (dim_t)shape.size[3], (dim_t)shape.size[2],
             (dim_t)shape.size[1], (dim_t)shape.size[0]);
    return dims;
}

bool kiln_af_equal_shapes(kiln_shape a, kiln_shape b)
{
    return memcmp(a.size, b.size, AF_MAX_DIMS * sizeof *a.size) == 0;
}

bool kiln_af_same_dims(const kiln_array *a, const kiln_array *b, af_err code)
{
    return a && b &&
           REQUIRE(kiln_af_equal_shapes(kiln_shape_of(a), kiln_shape_of(b)), code,
                   "dimensions %s and %s differ", DIMS_TEXT(a), DIMS_TEXT(b));
}

bool kiln_af_same_type(const kiln_array *a, const kiln_array *b, af_err code)
{
    return a && b &&
           REQUIRE(as_seen(kiln_dtype_of(a)) == as_seen(kiln_dtype_of(b)), code,
                   "types %s and %s differ; cast one of the arrays", kiln_af_type_name(kiln_dtype_of(a)),
                   kiln_af_type_name(kiln_dtype_of(b)));
}

bool kiln_af_stretchable(const kiln_array *a, const kiln_array *b, af_err code)
{
    if (!a || !b)
        return false;
    kiln_shape left = kiln_shape_of(a), right = kiln_shape_of(b);
    for (int axis = 0; axis < AF_MAX_DIMS; axis++)
        if (left.size[axis] != right.size[axis] && left.size[axis] != 1 && right.size[axis] != 1)
            return REFUSE(code, "dimensions %s and %s differ where neither is 1", DIMS_TEXT(a), DIMS_TEXT(b));
    return true;
}

bool kiln_af_takes(const kiln_array *x, unsigned accepted, af_err code)
{
    return x && REQUIRE(is_among(as_seen(kiln_dtype_of(x)), accepted), code,
                        "an argument has the type %s, which is not accepted there",
                        kiln_af_type_name(kiln_dtype_of(x)));
}

bool kiln_af_read(double *real, double *imaginary, const kiln_array *x)
{
    double unused = 0;
    return x && GIVEN(real) && (!holds(x, COMPLEX) || GIVEN(imaginary)) && !kiln_af_refused() &&
           kiln_item_complex(x, real, imaginary ? imaginary : &unused) == KILN_OK;
}

void *kiln_af_allocate(size_t bytes)
{
    void *memory = malloc(bytes ? bytes : 1);
    return REQUIRE(memory, AF_ERR_NO_MEM, "the host has no room for %zu bytes", bytes) ? memory : NULL;
}

bool kiln_af_close_text(char **out, FILE *file, char **text, bool written)
{
    bool whole = file && !ferror(file);
    whole = file && fclose(file) == 0 && whole;
    if (REQUIRE(whole, AF_ERR_NO_MEM, "the host has no room for the text") && written && PUT(out, *text))
        return true;
    free(*text);
    return false;
}
