/* The random streams against scalar generators written from their paper, and the shapes of the distributions.
 */
#include "../harness/harness.h"

#include <complex.h>
#include <math.h>
#include <string.h>

typedef struct block {
    uint32_t word[4];
} block;

/* Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3". */
static block philox(uint64_t counter, uint64_t seed)
{
    block x = {{(uint32_t)counter, (uint32_t)(counter >> 32)}};
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t low = UINT64_C(0xD2511F53) * x.word[0], high = UINT64_C(0xCD9E8D57) * x.word[2];
        x = (block){{(uint32_t)(high >> 32) ^ x.word[1] ^ ((uint32_t)seed + round * 0x9E3779B9),
                     (uint32_t)high,
                     (uint32_t)(low >> 32) ^ x.word[3] ^ ((uint32_t)(seed >> 32) + round * 0xBB67AE85),
                     (uint32_t)low}};
    }
    return x;
}

static block threefry(uint64_t counter, uint64_t seed)
{
    static const int turns[] = {13, 15, 26, 6, 17, 29, 16, 24};
    const uint32_t key[] = {(uint32_t)seed, (uint32_t)(seed >> 32),
                            (uint32_t)(seed ^ seed >> 32) ^ 0x1BD11BDA};
    uint32_t x = (uint32_t)counter + key[0], y = (uint32_t)(counter >> 32) + key[1];
    for (uint32_t round = 1; round <= 20; round++) {
        int turn = turns[(round - 1) % 8];
        x += y;
        y = (y << turn | y >> (32 - turn)) ^ x;
        x += round % 4 ? 0 : key[round / 4 % 3];
        y += round % 4 ? 0 : key[(round / 4 + 1) % 3] + round / 4;
    }
    return (block){{x, y}};
}

/* The `size` bytes that element i draws, as doc/api.md lays them out. */
static unsigned __int128 element_bits(kiln_generator g, size_t i, size_t size)
{
    unsigned __int128 bits = 0;
    size_t span = 256 * 16 / size;
    block b = philox(g.counter + i / span * span + i % 256, g.seed);
    if (g.engine == KILN_THREEFRY) {
        b = threefry(g.counter + i, g.seed);
        memcpy(b.word + 2, threefry(g.counter + i + (UINT64_C(1) << 63), g.seed).word, 8);
    }
    memcpy(&bits, (char *)b.word + (g.engine == KILN_PHILOX ? i % span / 256 * size : 0), size);
    return bits;
}

static long double uniform_from(unsigned __int128 bits, kiln_dtype dtype)
{
    int width = 8 * (int)kiln_dtype_size(dtype);
    uint64_t n = (uint64_t)bits & UINT64_MAX >> (64 - width);
    return 1 - ldexpl((width == 64 ? n << 32 | n >> 32 : n) + 0.5L, -width);
}

enum { COUNT = 4500 };

static void check_stream(kiln_generator g, kiln_dtype dtype)
{
    kiln_shape shape = KILN_SHAPE(9, COUNT / 9);
    kiln_dtype part = part_type(dtype);
    size_t size = kiln_dtype_size(dtype);
    test_number *values = harness_allocate(COUNT, sizeof *values);
    for (size_t i = 0; i < COUNT; i++) {
        unsigned __int128 bits = element_bits(g, i, size);
        if (dtype < KILN_F16)
            values[i] = dtype == KILN_BOOL ? (bits & 1) : number_wrap(bits, dtype);
        else
            values[i] =
                uniform_from(bits, part) + (part == dtype ? 0 : I * uniform_from(bits >> 4 * size, part));
    }
    uint64_t start = g.counter;
    WANT(harness_format("engine %d, %s", g.engine, kiln_dtype_name(dtype)),
         (dtype < KILN_F16 ? kiln_random_bits : kiln_random_uniform)(&g, dtype, shape), dtype, shape, values,
         .error = dtype < KILN_F16 ? 0 : (double)number_ulp(0.5, part));
    assert_int_equal(g.counter, start + COUNT);
}

static void streams_of_every_type(void)
{
    for (kiln_engine engine = KILN_PHILOX; engine <= KILN_THREEFRY; engine++)
        for (kiln_dtype dtype = 0; dtype < (kiln_dtype)DTYPE_COUNT; dtype++)
            if (harness_sampled(engine + dtype, 2))
                check_stream((kiln_generator){harness_random(), UINT32_MAX - 1000, engine}, dtype);
}

/* A CPU keeps blocks from vector to vector. These rows begin anywhere among them, and skip some. */
static void parts_of_a_stream(void)
{
    enum { ROWS = 7, COLUMNS = 1237, FIRST = 5, KEPT = 811 };
    const kiln_dtype dtypes[] = {KILN_U8, KILN_I16, KILN_U32, KILN_U64};
    kiln_array *parts[COUNT_OF(dtypes)];
    kiln_generator g = {harness_random(), UINT32_MAX - 1000, KILN_PHILOX}, copy;
    for (size_t t = 0; t < COUNT_OF(dtypes); t++) {
        copy = g;
        parts[t] = kiln_slice(kiln_random_bits(&copy, dtypes[t], KILN_SHAPE(ROWS, COLUMNS)),
                              KILN_INDEX(KILN_WHOLE, KILN_RANGE(FIRST, FIRST + KEPT)));
    }
    for (size_t t = 0; t < COUNT_OF(dtypes); t++) {
        test_number *values = harness_allocate(ROWS * KEPT, sizeof *values);
        for (size_t i = 0; i < ROWS * KEPT; i++)
            values[i] = number_wrap(
                element_bits(g, i / KEPT * COLUMNS + FIRST + i % KEPT, kiln_dtype_size(dtypes[t])),
                dtypes[t]);
        WANT(kiln_dtype_name(dtypes[t]), parts[t], dtypes[t], KILN_SHAPE(ROWS, KEPT), values);
    }
    /* These lanes do not count up. */
    test_number *every_third = harness_allocate(KEPT, sizeof *every_third);
    for (size_t i = 0; i < KEPT; i++)
        every_third[i] = number_wrap(element_bits(g, 3 * i, 4), KILN_U32);
    WANT(HERE,
         kiln_slice(kiln_random_bits(&g, KILN_U32, KILN_SHAPE(3 * KEPT)),
                    KILN_INDEX(KILN_STEP(KILN_OPEN, KILN_OPEN, 3))),
         KILN_U32, KILN_SHAPE(KEPT), every_third);
}

static void engines_give_the_published_answers(void)
{
    assert_memory_equal(philox(0, 0).word, ((uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}),
                        16);
    kiln_generator g = {0x0370734413198a2e, 0x85a308d3243f6a88, KILN_THREEFRY};
    WANT_VALUES(kiln_random_bits(&g, KILN_U64, KILN_SCALAR), KILN_U64, KILN_SCALAR, 0x483df7a0c4923a9c);
}

static kiln_array *four_of(kiln_array *x, int64_t last)
{
    return kiln_stack(KILN_ARRAYS(kiln_slice(x, KILN_INDEX(0)), kiln_slice(x, KILN_INDEX(1)),
                                  kiln_slice(x, KILN_INDEX(256)), kiln_slice(x, KILN_INDEX(last))),
                      0);
}

/* These values were drawn by ArrayFire 3.10. Eight decimals settle every bit of an f32, which is a multiple
 * of 2^-24. */
static void the_default_stream_matches_arrayfire(void)
{
    kiln_shape shape = KILN_SHAPE(3000), four = KILN_SHAPE(4);
    kiln_seed(7);
    WANT_VALUES(four_of(kiln_random_bits(NULL, KILN_U32, shape), 1024), KILN_U32, four, 4099963437,
                1747881627, 3221879260, 3365326316);
    kiln_seed(7);
    WANT(HERE, four_of(kiln_random_uniform(NULL, KILN_F32, shape), 1024), KILN_F32, four,
         NUMBERS(four, 0.04540288, 0.59303963, 0.24984777, 0.2164489), .error = 1e-8);
    WANT_VALUES(kiln_random_uniform(NULL, KILN_F32, KILN_SCALAR), KILN_F32, KILN_SCALAR, 0.19882417);
    kiln_seed(7);
    WANT(HERE, four_of(kiln_random_uniform(NULL, KILN_F64, shape), 512), KILN_F64, four,
         NUMBERS(four, 0.04540287, 0.5930396, 0.88582264, 0.03828691), .error = 1e-8);
}

static void check_integers(kiln_generator g, int64_t low, int64_t high, kiln_dtype dtype)
{
    uint64_t range = (uint64_t)high - (uint64_t)low;
    test_number *values = harness_allocate(COUNT, sizeof *values);
    for (size_t i = 0; i < COUNT; i++) {
        unsigned __int128 bits = element_bits(g, i, range >> 32 ? 16 : 8);
        values[i] =
            low +
            (__int128)(((unsigned __int128)(uint64_t)bits * range + ((bits >> 64) * range >> 64)) >> 64);
    }
    WANT(harness_format("integers below %lld", (long long)high),
         kiln_random_integers(&g, low, high, dtype, KILN_SHAPE(COUNT)), dtype, KILN_SHAPE(COUNT), values);
}

static void integers_scale_a_long_fraction(void)
{
    kiln_generator g = kiln_generator_from(KILN_PHILOX, 1);
    check_integers(g, -128, 128, KILN_I8);
    check_integers(g, 5, 6, KILN_U16);
    check_integers(g, 0, INT64_C(1) << 32, KILN_U32);
    check_integers(g, INT64_MIN, INT64_MAX, KILN_I64);
    check_integers(kiln_generator_from(KILN_THREEFRY, 2), -7, INT64_C(3) << 60, KILN_I64);
}

/* By the Dvoretzky-Kiefer-Wolfowitz inequality, a true normal strays this far once in 10^8 runs. */
static void check_normal(kiln_array *x, double count)
{
    kiln_shape shape = KILN_SHAPE(9);
    test_number shares[9];
    for (int i = 0; i < 9; i++)
        shares[i] = erfc((4 - i) * 0.75 / sqrt(2)) / 2;
    kiln_array *under = kiln_less(x, kiln_reshape(kiln_linspace(-3, 3, 9, KILN_F32), KILN_SHAPE(9, 1)));
    WANT(kiln_dtype_name(kiln_dtype_of(x)), kiln_mean(under, KILN_AXIS(1)), KILN_F64, shape, shares,
         .error = 3.1 / sqrt(count));
}

static void normals_have_the_normal_distribution(void)
{
    const double count = harness_slow_device() ? 20000 : 200000;
    for (kiln_dtype dtype = KILN_F16; dtype <= KILN_C128; dtype++) {
        kiln_generator g = kiln_generator_from((kiln_engine)(dtype % 2), dtype);
        kiln_array *x = kiln_random_normal(&g, dtype, KILN_SHAPE((int64_t)count));
        assert_int_equal(kiln_dtype_of(x), dtype);
        /* Independent parts add up to a normal with twice the variance. */
        check_normal(is_complex_type(dtype) ? kiln_mul(kiln_add(kiln_real(x), kiln_imag(x)), sqrt(0.5)) : x,
                     count);
    }
}

static double estimate_pi(kiln_generator *g, int64_t count)
{
    kiln_array *x = kiln_random_uniform(g, KILN_F32, KILN_SHAPE(count)),
               *y = kiln_random_uniform(g, KILN_F32, KILN_SHAPE(count));
    double inside = 0;
    assert_int_equal(
        kiln_item(kiln_count(kiln_less(kiln_add(kiln_square(x), kiln_square(y)), 1), KILN_ALL), &inside),
        KILN_OK);
    return 4 * inside / (double)count;
}

static void a_new_draw_stores_and_compiles_nothing(void)
{
    kiln_generator g = kiln_generator_from(KILN_PHILOX, 3);
    double first = estimate_pi(&g, 1000000);
    kiln_counters before = kiln_get_counters();
    g.seed = 4;
    double second = estimate_pi(&g, 1000000);
    assert_true(first != second && fabs(first - M_PI) < 0.01 && fabs(second - M_PI) < 0.01);
    assert_int_equal(kiln_get_counters().kernels, before.kernels);
    assert_in_range(kiln_get_counters().bytes_stored - before.bytes_stored, 0, 65536);
}

static void a_refused_draw_leaves_the_generator(void)
{
    kiln_generator g = kiln_generator_from(KILN_PHILOX, 0);
    kiln_shape shape = KILN_SHAPE(3);
    WANT_ERROR(kiln_random_uniform(&g, KILN_I32, shape), KILN_ERROR_TYPE, "use a float type");
    WANT_ERROR(kiln_random_bits(&g, KILN_F32, shape), KILN_ERROR_TYPE, "use an integer type");
    WANT_ERROR(kiln_random_normal(&g, KILN_F32, KILN_SHAPE(-2)), KILN_ERROR_SHAPE, "random_normal");
    WANT_ERROR(kiln_random_integers(&g, 3, 3, KILN_I32, shape), KILN_ERROR_ARGUMENT, "less than high");
    WANT_ERROR(kiln_random_integers(&g, 0, 257, KILN_U8, shape), KILN_ERROR_ARGUMENT, "256 does not fit u8");
    g.engine = (kiln_engine)5;
    WANT_ERROR(kiln_random_uniform(&g, KILN_F32, shape), KILN_ERROR_ARGUMENT, "not an engine");
    assert_int_equal(g.counter, 0);
}

TEST_PROGRAM(TEST(streams_of_every_type), TEST(parts_of_a_stream), TEST(engines_give_the_published_answers),
             TEST(the_default_stream_matches_arrayfire), TEST(integers_scale_a_long_fraction),
             TEST(normals_have_the_normal_distribution), TEST(a_new_draw_stores_and_compiles_nothing),
             TEST(a_refused_draw_leaves_the_generator))
