/* Generated arrays, rearrangements and choices: ArrayFire's group "data". None of them stores anything. */
#include "convention.h"
#include "device.h"
#include "spare.h"

#include <stdlib.h>

static bool give_number(af_array *out, kiln_operand value, const kiln_af_form *form)
{
    kiln_af_cell *cell = kiln_af_give_cell(out, form);
    if (!cell)
        return false;
    cell->number = value;
    reassess(cell);
    return true;
}

/* Most constants are a binding's spelling of a number, and never become an array. Those that Kiln might
 * refuse become one at once. */
static bool give_constant(af_array *out, kiln_operand value, kiln_dtype dtype, unsigned ndims,
                          const dim_t *dims)
{
    kiln_af_form form = {{ndims > 0, 1, 1, 1}, kiln_af_device(), dtype};
    for (unsigned dim = 0; dims && dim < ndims && dim < AF_MAX_DIMS; dim++)
        form.dims[dim] = dims[dim];
    if (!form.device)
        return false;
    value = dtype == KILN_F32 ? kiln_operand_real((float)value.as.real) : kiln_af_fitted(value, &form.dtype);
    bool plain = is_among(dtype, FLOAT) ? dtype != KILN_F64 || kiln_af_chosen.has_f64
                                        : is_among(dtype, EXACT) && value.kind != KILN_OPERAND_REAL;
    if (!plain || !dims || ndims > AF_MAX_DIMS || !is_ordinary(form.dims))
        return with_scope() &&
               kiln_af_give(out, kiln_full(value, form.dtype, kiln_af_filled_shape(ndims, dims)));
    return give_number(out, value, &form);
}

OTHERWISE any_constant(af_array *out, double value, unsigned ndims, const dim_t *dims, af_dtype type)
{
    return QUERY_AS("af_constant", give_constant(out, KILN_OPERAND(value), kiln_af_type(type), ndims, dims));
}

af_err af_constant(af_array *out, double value, unsigned ndims, const dim_t *dims, af_dtype type)
{
    if (!LIKELY(kiln_af_spare.first && out && dims && ndims - 1 < AF_MAX_DIMS && kiln_af_chosen.device &&
                (type == f32 || (type == f64 && kiln_af_chosen.has_f64))))
        return any_constant(out, value, ndims, dims, type);
    kiln_af_form form = {{dims[0], ndims > 1 ? dims[1] : 1, ndims > 2 ? dims[2] : 1, ndims > 3 ? dims[3] : 1},
                         kiln_af_chosen.device,
                         type == f32 ? KILN_F32 : KILN_F64};
    if (!LIKELY(is_ordinary(form.dims)))
        return any_constant(out, value, ndims, dims, type);
    *out = plain_handle(&form, form.dtype, kiln_operand_real(type == f32 ? (float)value : value));
    return AF_SUCCESS;
}

static kiln_array *complex_constant(double real, double imaginary, kiln_dtype dtype, kiln_shape shape)
{
    kiln_dtype part = dtype == KILN_C128 ? KILN_F64 : KILN_F32;
    if (!REQUIRE(is_among(dtype, COMPLEX), AF_ERR_TYPE, "%s is not a complex type", kiln_af_type_name(dtype)))
        return NULL;
    return kiln_complex(kiln_full(real, part, shape), kiln_full(imaginary, part, shape));
}

af_err af_constant_complex(af_array *out, double real, double imaginary, unsigned ndims, const dim_t *dims,
                           af_dtype type)
{
    return ANSWER(out,
                  complex_constant(real, imaginary, kiln_af_type(type), kiln_af_filled_shape(ndims, dims)));
}

af_err af_constant_long(af_array *out, long long value, unsigned ndims, const dim_t *dims)
{
    return QUERY(give_constant(out, KILN_OPERAND(value), KILN_I64, ndims, dims));
}

af_err af_constant_ulong(af_array *out, unsigned long long value, unsigned ndims, const dim_t *dims)
{
    return QUERY(give_constant(out, KILN_OPERAND(value), KILN_U64, ndims, dims));
}

af_err af_identity(af_array *out, unsigned ndims, const dim_t *dims, af_dtype type)
{
    return ANSWER(out, kiln_eye(kiln_af_type(type), kiln_af_filled_shape(ndims, dims), 0));
}

static kiln_array *counting(kiln_dtype dtype, kiln_shape shape)
{
    return REQUIRE(is_among(dtype, INTEGER | FLOAT), AF_ERR_TYPE, "%s cannot count", kiln_af_type_name(dtype))
               ? kiln_iota(dtype, shape)
               : NULL;
}

static bool give_range(af_array *out, kiln_shape shape, int dim, kiln_dtype dtype)
{
    dim = dim < 0 ? 0 : dim;
    return shape.rank >= 0 && valid_dim(dim) &&
           kiln_af_give_stretched(out, counting(dtype, line_along(dim, shape.size[axis_of(dim)])),
                                  (dim_t[]){shape.size[3], shape.size[2], shape.size[1], shape.size[0]});
}

af_err af_range(af_array *out, unsigned ndims, const dim_t *dims, int dim, af_dtype type)
{
    return CALL(give_range(out, kiln_af_filled_shape(ndims, dims), dim, kiln_af_type(type)));
}

/* Tiles an array of dimensions `dims`, to which `x` broadcasts. Where `x` has size 1, that is a broadcast
 * too. */
static bool give_tiles(af_array *out, kiln_array *x, const dim_t *dims, kiln_shape repeats)
{
    if (!x || repeats.rank < 0 || is_empty(x))
        return repeats.rank >= 0 && kiln_af_give(out, x);
    kiln_shape shape = kiln_shape_of(x), copies = repeats;
    dim_t tiled[AF_MAX_DIMS];
    bool broadcast = true;
    for (int dim = 0; dim < AF_MAX_DIMS; dim++) {
        int axis = axis_of(dim);
        if (!REQUIRE(repeats.size[axis] > 0, AF_ERR_SIZE, "the repeats are %s",
                     kiln_af_dims_text(repeats).text) ||
            !REQUIRE(!__builtin_mul_overflow(dims[dim], repeats.size[axis], &tiled[dim]), AF_ERR_NO_MEM,
                     "the repeats %s are too many", kiln_af_dims_text(repeats).text))
            return false;
        copies.size[axis] = shape.size[axis] == 1 ? 1 : repeats.size[axis];
        broadcast &= copies.size[axis] == 1;
    }
    return kiln_af_give_stretched(out, broadcast ? x : kiln_tile(x, copies), tiled);
}

/* The Rust binding spells a number as the tiles of a constant. */
static bool give_tiled_cell(af_array *out, kiln_af_cell *cell, const unsigned *repeats)
{
    if (!cell)
        return false;
    kiln_af_form form = cell->form;
    bool fits = true, spreads = true, repeated = false;
    for (int dim = 0; dim < AF_MAX_DIMS; dim++) {
        spreads &= repeats[dim] == 1 || form.dims[dim] == 1;
        repeated |= repeats[dim] > 1;
        fits &= !__builtin_mul_overflow(form.dims[dim], repeats[dim], &form.dims[dim]);
    }
    fits = fits && is_ordinary(form.dims);
    if (fits && is_constant(cell))
        return give_number(out, cell->number, &form);
    if (fits && spreads && repeated)
        return kiln_af_give_narrow(out, narrowest(cell), &form);
    return with_scope() && give_tiles(out, narrowest(cell), cell->form.dims,
                                      dims_of(repeats[0], repeats[1], repeats[2], repeats[3]));
}

af_err af_tile(af_array *out, af_array in, unsigned x, unsigned y, unsigned z, unsigned w)
{
    return QUERY(give_tiled_cell(out, formed(in), (unsigned[]){x, y, z, w}));
}

static bool give_iota(af_array *out, kiln_array *x, kiln_shape repeats)
{
    kiln_af_form form = kiln_af_form_of(x);
    return give_tiles(out, x, form.dims, repeats);
}

af_err af_iota(af_array *out, unsigned ndims, const dim_t *dims, unsigned tile_ndims, const dim_t *tile_dims,
               af_dtype type)
{
    return CALL(give_iota(out, counting(kiln_af_type(type), kiln_af_filled_shape(ndims, dims)),
                          kiln_af_shape(tile_ndims, tile_dims)));
}

/* Each column becomes a matrix. Kiln's matrices are the transposes, so the diagonals count the other way. */
static kiln_array *diagonal_matrices(kiln_array *x, int64_t number)
{
    if (!x || is_empty(x))
        return x;
    if (!REQUIRE(kiln_af_rank(x) <= 2, AF_ERR_SIZE, "dimensions %s are not columns", DIMS_TEXT(x)))
        return NULL;
    return kiln_from_diagonal(kiln_squeeze(x, KILN_AXIS(0)), -number);
}

af_err af_diag_create(af_array *out, af_array in, int number)
{
    return ANSWER(out, diagonal_matrices(value_of(in), number));
}

static kiln_array *diagonals(kiln_array *x, int64_t number)
{
    if (!x || is_empty(x))
        return x;
    return REQUIRE(kiln_af_rank(x) >= 2, AF_ERR_SIZE, "dimensions %s are not a matrix's", DIMS_TEXT(x))
               ? kiln_expand_dims(kiln_diagonal(x, -number), axis_of(1))
               : NULL;
}

af_err af_diag_extract(af_array *out, af_array in, int number)
{
    return ANSWER(out, diagonals(value_of(in), number));
}

static kiln_array *triangle(kiln_array *x, bool upper, bool unit_diagonal)
{
    kiln_array *kept = upper ? kiln_tril(x, 0) : kiln_triu(x, 0);
    if (!kept || !unit_diagonal)
        return kept;
    kiln_array *on_diagonal = kiln_equal(kiln_af_iota_beside(x, line_along(0, size_of(x, 0))),
                                         kiln_af_iota_beside(x, line_along(1, size_of(x, 1))));
    return kiln_where(on_diagonal, (bool)true, kept);
}

af_err af_lower(af_array *out, af_array in, bool unit_diagonal)
{
    return ANSWER(out, triangle(value_of(in), false, unit_diagonal));
}

af_err af_upper(af_array *out, af_array in, bool unit_diagonal)
{
    return ANSWER(out, triangle(value_of(in), true, unit_diagonal));
}

af_err af_flat(af_array *out, af_array in)
{
    return ANSWER(out, column_of(value_of(in)));
}

static kiln_array *reshape(kiln_array *x, unsigned ndims, const dim_t *dims)
{
    return ndims == 0 ? x : kiln_reshape(x, kiln_af_shape(ndims, dims));
}

af_err af_moddims(af_array *out, af_array in, unsigned ndims, const dim_t *dims)
{
    return ANSWER(out, reshape(value_of(in), ndims, dims));
}

af_err af_flip(af_array *out, af_array in, unsigned dim)
{
    return ANSWER(out, dim < AF_MAX_DIMS ? kiln_flip(value_of(in), KILN_AXIS(axis_of(dim))) : value_of(in));
}

static kiln_array *reorder(kiln_array *in, unsigned x, unsigned y, unsigned z, unsigned w)
{
    if (!REQUIRE((x | y | z | w) < AF_MAX_DIMS && (1U << x | 1U << y | 1U << z | 1U << w) == 15, AF_ERR_SIZE,
                 "%u, %u, %u, %u is not an order of 0, 1, 2 and 3", x, y, z, w))
        return NULL;
    return kiln_permute(in, KILN_AXES(axis_of(w), axis_of(z), axis_of(y), axis_of(x)));
}

af_err af_reorder(af_array *out, af_array in, unsigned x, unsigned y, unsigned z, unsigned w)
{
    return ANSWER(out, reorder(value_of(in), x, y, z, w));
}

static bool give_shifted(af_array *out, const kiln_af_cell *cell, const int *places)
{
    if (!cell)
        return false;
    kiln_array *x = cell->value;
    for (int dim = 0; dim < AF_MAX_DIMS; dim++) {
        if (places[dim] == 0 || cell->form.dims[dim] <= 1)
            continue;
        kiln_array *rolled = kiln_roll(x, places[dim], axis_of(dim));
        if (x != cell->value)
            kiln_release(x);
        x = rolled;
    }
    return x == cell->value ? kiln_af_give(out, x) : kiln_af_give_formed(out, x, &cell->form);
}

af_err af_shift(af_array *out, af_array in, int x, int y, int z, int w)
{
    return QUERY(give_shifted(out, cell_of(in), (int[]){x, y, z, w}));
}

static bool joinable(const kiln_array *first, const kiln_array *next, int dim)
{
    kiln_shape shape = kiln_shape_of(next);
    shape.size[axis_of(dim)] = size_of(first, dim);
    return kiln_af_same_type(first, next, AF_ERR_ARG) &&
           REQUIRE(kiln_af_equal_shapes(kiln_shape_of(first), shape), AF_ERR_SIZE,
                   "dimensions %s and %s differ elsewhere than in dimension %d", DIMS_TEXT(first),
                   DIMS_TEXT(next), dim);
}

/* Empty arrays are left out, whatever their dimensions. */
static kiln_array *join(int dim, unsigned count, const af_array *handles)
{
    if (!valid_dim(dim) || !GIVEN(handles) || !REQUIRE(count > 0, AF_ERR_ARG, "there are no arrays"))
        return NULL;
    const kiln_array **parts = kiln_af_allocate(count * sizeof(kiln_array *));
    size_t kept = 0;
    bool valid = parts != NULL;
    for (unsigned i = 0; valid && i < count; i++) {
        parts[kept] = value_of(handles[i]);
        if (!is_empty(parts[kept]))
            valid = joinable(parts[0], parts[kept], dim), kept++;
    }
    kiln_array *joined = !valid ? NULL
                         : kept ? kiln_concatenate(kept, parts, axis_of(dim))
                                : value_of(handles[0]);
    free(parts);
    return joined;
}

af_err af_join(af_array *out, int dim, af_array first, af_array second)
{
    return ANSWER(out, join(dim, 2, (af_array[]){first, second}));
}

af_err af_join_many(af_array *out, int dim, unsigned count, const af_array *inputs)
{
    return ANSWER(out, join(dim, count, inputs));
}

static kiln_shape pad_widths(unsigned ndims, const dim_t *widths)
{
    kiln_shape shape = kiln_af_shape(ndims, widths);
    if (!REQUIRE(ndims > 0, AF_ERR_SIZE, "there are no widths"))
        shape.rank = -1;
    for (unsigned dim = ndims; dim < AF_MAX_DIMS; dim++)
        shape.size[axis_of(dim)] = 0;
    return shape;
}

static kiln_array *pad(kiln_array *x, kiln_shape before, kiln_shape after, af_border_type border)
{
    static const kiln_pad_mode modes[] = {[AF_PAD_ZERO] = KILN_PAD_ZERO,
                                          [AF_PAD_SYM] = KILN_PAD_SYMMETRIC,
                                          [AF_PAD_CLAMP_TO_EDGE] = KILN_PAD_EDGE,
                                          [AF_PAD_PERIODIC] = KILN_PAD_WRAP};
    if (!REQUIRE((unsigned)border < COUNT_OF(modes), AF_ERR_ARG, "%d is not a border type", (int)border))
        return NULL;
    return is_empty(x) ? x : kiln_pad(x, before, after, modes[border]);
}

af_err af_pad(af_array *out, af_array in, unsigned begin_ndims, const dim_t *begin, unsigned end_ndims,
              const dim_t *end, af_border_type border)
{
    return ANSWER(out, pad(value_of(in), pad_widths(begin_ndims, begin), pad_widths(end_ndims, end), border));
}

static kiln_array *choose(kiln_array *condition, kiln_array *a, kiln_array *b)
{
    if (is_empty(condition))
        return nothing_beside(a, kiln_dtype_of(a));
    if (kiln_af_this_call.met & BYTES_OF_B8 && holds(condition, TYPE(I8)))
        condition = kiln_cast(condition, KILN_BOOL);
    bool valid = kiln_af_same_type(a, b, AF_ERR_ARG) && kiln_af_takes(condition, TYPE(BOOL), AF_ERR_ARG) &&
                 kiln_af_stretchable(a, b, AF_ERR_SIZE) && kiln_af_stretchable(condition, a, AF_ERR_SIZE) &&
                 kiln_af_stretchable(condition, b, AF_ERR_SIZE);
    return valid ? kiln_where(condition, a, b) : NULL;
}

af_err af_select(af_array *out, af_array condition, af_array a, af_array b)
{
    return ANSWER(out, choose(value_of(condition), value_of(a), value_of(b)));
}

/* Keeps the elements where the condition holds. Retained handles keep them all. */
static bool replace(af_array handle, kiln_array *condition, kiln_array *others)
{
    kiln_array *x = value_of(handle);
    if (is_empty(condition))
        return true;
    kiln_array *chosen = choose(condition, x, others);
    kiln_af_cell *cell = chosen && kiln_af_same_dims(x, chosen, AF_ERR_SIZE) ? kiln_af_detach(handle) : NULL;
    if (cell)
        kiln_af_unlink(cell);
    return kiln_af_store(cell, chosen);
}

af_err af_replace(af_array a, af_array condition, af_array b)
{
    return CALL(replace(a, value_of(condition), value_of(b)));
}

static kiln_array *number_like(af_array handle, kiln_operand number)
{
    const kiln_array *x = value_of(handle);
    kiln_dtype dtype = kiln_dtype_of(x);
    number = kiln_af_fitted(number, &dtype);
    return kiln_af_constant_on(kiln_device_of(x), number, dtype, line_along(0, 1));
}

#define WITH_NUMBER(suffix, type)                                                                            \
    af_err af_select_scalar_l##suffix(af_array *out, af_array condition, type a, af_array b)                 \
    {                                                                                                        \
        return ANSWER(out, choose(value_of(condition), number_like(b, KILN_OPERAND(a)), value_of(b)));       \
    }                                                                                                        \
    af_err af_select_scalar_r##suffix(af_array *out, af_array condition, af_array a, type b)                 \
    {                                                                                                        \
        return ANSWER(out, choose(value_of(condition), value_of(a), number_like(a, KILN_OPERAND(b))));       \
    }                                                                                                        \
    af_err af_replace_scalar##suffix(af_array a, af_array condition, type b)                                 \
    {                                                                                                        \
        return CALL(replace(a, value_of(condition), number_like(a, KILN_OPERAND(b))));                       \
    }
WITH_NUMBER(, double)
WITH_NUMBER(_long, long long)
WITH_NUMBER(_ulong, unsigned long long)
