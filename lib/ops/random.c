/* Random arrays, as formulas of each element's position. The seed and the counter are scalars, so a new draw
 * stores nothing and compiles nothing. */
#include <kiln/random.h>

#include "base/error.h"
#include "ops/complex.h"

#include <inttypes.h>
#include <math.h>

static kiln_generator default_generator = {.engine = KILN_PHILOX};

/* The elements of one call. */
typedef struct draw {
    kiln_formula formula;
    kiln_engine engine;
    kiln_node *positions, *seed, *start; /* u64 */
} draw;

void kiln_seed(uint64_t seed)
{
    __atomic_store_n(&default_generator.seed, seed, __ATOMIC_RELAXED);
    __atomic_store_n(&default_generator.counter, 0, __ATOMIC_RELAXED);
}

static kiln_node *word(draw *d, uint64_t value)
{
    return whole(&d->formula, KILN_U64, (int64_t)value);
}

static kiln_node *masked(draw *d, kiln_node *x, uint64_t mask)
{
    return both(&d->formula, x, word(d, mask));
}

static kiln_node *shifted(draw *d, kiln_node *x, int places)
{
    return binary(&d->formula, places < 0 ? KILN_OP_SHIFT_RIGHT : KILN_OP_SHIFT_LEFT, x,
                  word(d, (uint64_t)(places < 0 ? -places : places)));
}

/* Takes the elements' places in the stream. A call that is refused leaves the generator as it was. */
static bool open_draw(draw *d, const char *operation, kiln_generator *generator, kiln_dtype dtype,
                      unsigned classes, const kiln_shape *shape)
{
    kiln_device *device = kiln_device_for(operation, dtype, shape);
    if (!device || kiln_dtype_require(operation, dtype, classes) != KILN_OK)
        return false;
    generator = generator ? generator : &default_generator;
    d->engine = generator->engine;
    if (d->engine != KILN_PHILOX && d->engine != KILN_THREEFRY) {
        kiln_fail(KILN_ERROR_ARGUMENT, "%s: %d is not an engine; make a generator with kiln_generator_from",
                  operation, (int)d->engine);
        return false;
    }
    kiln_formula_open(&d->formula, operation, device, dtype);
    d->positions =
        kiln_formula_hold(&d->formula, kiln_node_bitcast(kiln_node_iota(device, KILN_I64, shape), KILN_U64));
    d->seed = word(d, __atomic_load_n(&generator->seed, __ATOMIC_RELAXED));
    d->start =
        word(d, __atomic_fetch_add(&generator->counter, (uint64_t)kiln_shape_count(shape), __ATOMIC_RELAXED));
    return true;
}

static kiln_array *close_draw(draw *d, kiln_node *result, kiln_dtype dtype)
{
    return kiln_result(kiln_convert(kiln_formula_close(&d->formula, result), dtype));
}

static kiln_node *philox(draw *d, kiln_op op)
{
    return kiln_formula_apply(&d->formula, op, d->positions, d->start, d->seed);
}

/* The first (0) or the second (1) 64 bits of the 128 that an element can have to itself. */
static kiln_node *whole_block(draw *d, unsigned half)
{
    kiln_formula *f = &d->formula;
    if (d->engine == KILN_PHILOX)
        return philox(d, half ? KILN_OP_PHILOX_BACK : KILN_OP_PHILOX_FRONT);
    /* Threefry gives only 64 bits; the rest come from the far half of its counters. */
    kiln_node *counter = plus(f, d->positions, d->start);
    return binary(f, KILN_OP_THREEFRY, half ? plus(f, counter, word(d, UINT64_C(1) << 63)) : counter,
                  d->seed);
}

/* A u64 whose low `bytes` bytes (1, 2, 4 or 8) are the element's own. */
static kiln_node *random_bytes(draw *d, unsigned bytes)
{
    return d->engine == KILN_PHILOX ? philox(d, (kiln_op)(KILN_OP_PHILOX_1 + __builtin_ctz(bytes)))
                                    : whole_block(d, 0);
}

/* (n + 1/2) / 2^width, for the number n that `bits` holds as the integer type `as`. */
static kiln_node *fraction(draw *d, kiln_node *bits, kiln_dtype as)
{
    kiln_formula *f = &d->formula;
    double unit = ldexp(1, -8 * kiln_dtypes[as].size);
    return plus(f, scaled(f, converted(f, converted(f, bits, as), f->type), unit), number(f, unit / 2));
}

static kiln_node *uniform(draw *d, kiln_node *bits, kiln_dtype dtype)
{
    kiln_formula *f = &d->formula;
    if (dtype != KILN_F64)
        return minus(f, number(f, 1), fraction(d, bits, dtype == KILN_F16 ? KILN_U16 : KILN_U32));
    /* The first word is the high one here, so an f64 begins like the f32 that it displaces. */
    return minus(f, number(f, 1),
                 fraction(d, either(f, shifted(d, bits, 32), shifted(d, bits, -32)), KILN_U64));
}

/* Two lots of bits for each element, each as wide as the formula's type. */
static kiln_pair two_lots(draw *d)
{
    if (d->formula.type == KILN_F64)
        return (kiln_pair){whole_block(d, 0), whole_block(d, 1)};
    kiln_node *bits = random_bytes(d, 8);
    return (kiln_pair){bits, shifted(d, bits, -32)};
}

kiln_array *kiln_random_uniform(kiln_generator *generator, kiln_dtype dtype, kiln_shape shape)
{
    draw d;
    if (!open_draw(&d, "random_uniform", generator, dtype, KILN_CLASS_INEXACT, &shape))
        return NULL;
    kiln_dtype part = kiln_dtype_part(dtype);
    if (part == dtype)
        return close_draw(&d, uniform(&d, random_bytes(&d, kiln_dtypes[dtype].size), dtype), dtype);
    kiln_pair bits = two_lots(&d), parts = {uniform(&d, bits.re, part), uniform(&d, bits.im, part)};
    return close_draw(&d, kiln_pair_join(&d.formula, parts), dtype);
}

/* The Box-Muller transform, which has no loop and no rejection. */
kiln_array *kiln_random_normal(kiln_generator *generator, kiln_dtype dtype, kiln_shape shape)
{
    draw d;
    if (!open_draw(&d, "random_normal", generator, dtype, KILN_CLASS_INEXACT, &shape))
        return NULL;
    kiln_formula *f = &d.formula;
    bool wide = f->type == KILN_F64;
    kiln_pair bits = two_lots(&d);
    kiln_node *logarithm = unary(f, KILN_OP_LOG, fraction(&d, bits.re, wide ? KILN_U64 : KILN_U32));
    kiln_node *radius = unary(f, KILN_OP_SQRT, scaled(f, logarithm, -2));
    kiln_node *turn = converted(f, converted(f, bits.im, wide ? KILN_I64 : KILN_I32), f->type);
    kiln_node *angle = times(f, turn, number_for(f, M_PI * 0x1p-31, M_PI * 0x1p-63));
    kiln_pair normal = real_only(times(f, radius, unary(f, KILN_OP_COS, angle)));
    if (kiln_dtype_is(dtype, KILN_CLASS_COMPLEX))
        normal.im = times(f, radius, unary(f, KILN_OP_SIN, angle));
    return close_draw(&d, kiln_pair_join(f, normal), dtype);
}

kiln_array *kiln_random_bits(kiln_generator *generator, kiln_dtype dtype, kiln_shape shape)
{
    draw d;
    if (!open_draw(&d, "random_bits", generator, dtype, KILN_CLASS_BOOL | KILN_CLASS_INTEGER, &shape))
        return NULL;
    kiln_node *bits = random_bytes(&d, kiln_dtypes[dtype].size);
    if (dtype == KILN_BOOL)
        bits = both(&d.formula, converted(&d.formula, bits, KILN_U8), whole(&d.formula, KILN_U8, 1));
    return close_draw(&d, bits, dtype);
}

/* The high 64 bits of x * factor, from products of 32-bit halves. */
static kiln_node *high_product(draw *d, kiln_node *x, uint64_t factor)
{
    kiln_formula *f = &d->formula;
    kiln_node *low = masked(d, x, UINT32_MAX), *high = shifted(d, x, -32),
              *small = word(d, factor & UINT32_MAX);
    kiln_node *first = plus(f, times(f, high, small), shifted(d, times(f, low, small), -32));
    if (factor <= UINT32_MAX)
        return shifted(d, first, -32);
    kiln_node *large = word(d, factor >> 32);
    kiln_node *second = plus(f, times(f, low, large), masked(d, first, UINT32_MAX));
    return plus(f, times(f, high, large), plus(f, shifted(d, first, -32), shifted(d, second, -32)));
}

/* floor(range * u), with u a fraction of at least 32 more bits than the range has. No value is then likelier
 * than another by more than one part in 2^32. */
static kiln_node *below(draw *d, uint64_t range)
{
    kiln_formula *f = &d->formula;
    if (range <= UINT32_MAX)
        return high_product(d, random_bytes(d, 8), range);
    kiln_node *upper = whole_block(d, 0), *middle = times(f, upper, word(d, range));
    kiln_node *carry = less(f, plus(f, middle, high_product(d, whole_block(d, 1), range)), middle);
    return plus(f, high_product(d, upper, range), converted(f, carry, KILN_U64));
}

kiln_array *kiln_random_integers(kiln_generator *generator, int64_t low, int64_t high, kiln_dtype dtype,
                                 kiln_shape shape)
{
    const char *operation = "random_integers";
    if (low >= high) {
        kiln_fail(KILN_ERROR_ARGUMENT, "%s: low (%" PRId64 ") must be less than high (%" PRId64 ")",
                  operation, low, high);
        return NULL;
    }
    draw d;
    if (kiln_dtype_require(operation, dtype, KILN_CLASS_INTEGER) != KILN_OK ||
        kiln_operand_require(operation, kiln_operand_integer(low), dtype) != KILN_OK ||
        kiln_operand_require(operation, kiln_operand_integer(high - 1), dtype) != KILN_OK ||
        !open_draw(&d, operation, generator, dtype, KILN_CLASS_INTEGER, &shape))
        return NULL;
    return close_draw(
        &d, plus(&d.formula, below(&d, (uint64_t)high - (uint64_t)low), word(&d, (uint64_t)low)), dtype);
}
