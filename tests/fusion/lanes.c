/* The generator's short cuts for whole vectors, at the values and strides where each begins and ends. */
#include "../harness/harness.h"

#include <stdlib.h>

#include <math.h>

/* Several of the widest vectors, and a tail. */
enum { LENGTH = 203, RUN = 16 };

static test_number *numbers(size_t count)
{
    return harness_allocate(count, sizeof(test_number));
}

static void want_stride(kiln_dtype dtype, int64_t step)
{
    int64_t size = (LENGTH - 1) * llabs(step) + 1;
    test_number *all = numbers_between(dtype, (size_t)size, 1, 100), *taken = numbers(LENGTH);
    test_number *written = numbers((size_t)size);
    for (int64_t i = 0; i < size; i++)
        written[i] = i % step ? all[i] : -all[i];
    for (int64_t i = 0; i < LENGTH; i++)
        taken[i] = -all[step < 0 ? size - 1 + i * step : i * step];
    kiln_array *array = array_of(dtype, KILN_SHAPE(size), all);
    kiln_index index = KILN_INDEX(KILN_STEP(KILN_OPEN, KILN_OPEN, step));
    const char *label = harness_format("step %d of %s", (int)step, kiln_dtype_name(dtype));
    kiln_array *negated = kiln_negative(kiln_slice(array, index));
    WANT(label, negated, dtype, KILN_SHAPE(LENGTH), taken);
    WANT(label, kiln_set(array, index, negated), dtype, KILN_SHAPE(size), written);
}

static void strides(void)
{
    static const int64_t steps[] = {-1, 2, 3, 4, 7, 8};
    static const kiln_dtype types[] = {KILN_F32, KILN_I64, KILN_I8, KILN_C64};
    for (size_t t = 0; t < COUNT_OF(types); t++)
        for (size_t s = 0; s < COUNT_OF(steps); s++)
            if (harness_sampled(t + s, 4))
                want_stride(types[t], steps[s]);
}

/* Enough pixels for a kernel that does all their channels at once, in wider lanes. */
static void want_channels(kiln_dtype dtype, int64_t channels)
{
    enum { PIXELS = 2053 };
    size_t count = (size_t)(PIXELS * channels);
    test_number *all = numbers(count), *mixed = numbers(count);
    for (size_t i = 0; i < count; i++)
        all[i] = number_wrap(harness_random(), dtype);
    for (size_t i = 0; i < count; i++)
        mixed[i] = floorl(__real__(all[i] + all[i - i % (size_t)channels]) / 2);
    kiln_shape shape = KILN_SHAPE(PIXELS, channels);
    kiln_array *wide = kiln_cast(array_of(dtype, shape, all), KILN_I32);
    kiln_array *sum = kiln_add(wide, kiln_slice(wide, KILN_INDEX(KILN_WHOLE, KILN_UNTIL(1))));
    WANT(harness_format("%d channels of %s", (int)channels, kiln_dtype_name(dtype)),
         kiln_cast(kiln_shift_right(sum, 1), dtype), dtype, shape, mixed);
}

static void channels(void)
{
    static const kiln_dtype types[] = {KILN_U8, KILN_I8, KILN_U16, KILN_I16};
    for (size_t t = 0; t < COUNT_OF(types); t++)
        for (int64_t count = 2; count <= (t < 2 ? 4 : 2); count++)
            want_channels(types[t], count);
}

/* Every length of a last, partial vector, between guards that must stay. */
static void partial_vectors(void)
{
    enum { WIDEST = 70 };
    static const kiln_dtype types[] = {KILN_U8, KILN_I16, KILN_F32};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        kiln_shape shape = KILN_SHAPE(2, WIDEST);
        test_number *all = numbers_between(types[t], (size_t)2 * WIDEST, 1, 100);
        kiln_array *array = array_of(types[t], shape, all);
        for (int64_t length = 2; length < WIDEST; length++) {
            test_number *doubled = numbers((size_t)2 * WIDEST);
            for (int i = 0; i < 2 * WIDEST; i++)
                doubled[i] = i % WIDEST < length ? all[i] + all[i] : all[i];
            kiln_index part = KILN_INDEX(KILN_WHOLE, KILN_UNTIL(length));
            WANT(harness_format("%d of %s", (int)length, kiln_dtype_name(types[t])),
                 kiln_set(array, part, kiln_mul(kiln_slice(array, part), 2)), types[t], shape, doubled);
            want_flush();
        }
    }
}

/* Each run of lanes has dividends of one width, just off multiples of their divisors. */
static void want_quotients(kiln_dtype dtype)
{
    const size_t count = (size_t)64 * RUN;
    test_number *a = numbers(count), *b = numbers(count), *quotients = numbers(count);
    for (size_t i = 0; i < count; i++) {
        int shift = (int)(i / RUN);
        uint64_t divisor = harness_random() >> shift >> harness_random() % (uint64_t)(64 - shift) | 1;
        uint64_t dividend = (UINT64_MAX >> shift) / divisor * divisor - i % 2;
        bool is_signed = is_signed_type(dtype);
        a[i] = number_wrap(is_signed && i & 2 ? -dividend : dividend, dtype);
        b[i] = number_wrap(is_signed && i & 4 ? -divisor : divisor, dtype);
        quotients[i] =
            number_wrap((unsigned __int128)((__int128)__real__ a[i] / (__int128)__real__ b[i]), dtype);
    }
    kiln_shape shape = KILN_SHAPE((int64_t)count);
    WANT(kiln_dtype_name(dtype), kiln_trunc_divide(array_of(dtype, shape, a), array_of(dtype, shape, b)),
         dtype, shape, quotients);
}

static void quotients(void)
{
    for (kiln_dtype dtype = KILN_I8; dtype <= KILN_U64; dtype++)
        want_quotients(dtype);
}

/* Each run of lanes has quotients of one size, which round up to whole numbers or nearly do. */
static void want_remainders(kiln_dtype dtype)
{
    const size_t count = (size_t)56 * RUN;
    test_number *a = numbers(count), *b = numbers_between(dtype, count, -3, 3), *rest = numbers(count);
    for (size_t i = 0; i < count; i++) {
        long double whole = (long double)(harness_random() >> (63 - i / RUN));
        a[i] = number_cast(__real__ b[i] * (i % 2 ? whole : -whole), dtype);
        rest[i] = fmodl(__real__ a[i], __real__ b[i]);
    }
    kiln_shape shape = KILN_SHAPE((int64_t)count);
    WANT(kiln_dtype_name(dtype), kiln_fmod(array_of(dtype, shape, a), array_of(dtype, shape, b)), dtype,
         shape, rest);
}

static void remainders(void)
{
    want_remainders(KILN_F32);
    want_remainders(KILN_F64);
}

/* No element displaces the value that a search starts from. */
static void searches_among_equals(void)
{
    enum { LONG = 70001 };
    kiln_array *lowest = kiln_full(-INFINITY, KILN_F32, KILN_SHAPE(LONG, 2));
    assert_int_equal(kiln_eval(lowest), KILN_OK);
    WANT_VALUES(kiln_argmax(lowest, KILN_AXIS(0)), KILN_I64, KILN_SHAPE(2), 0, 0);
    WANT(HERE, kiln_argmax(lowest, KILN_AXIS(1)), KILN_I64, KILN_SHAPE(LONG), numbers(LONG));
    WANT_VALUES(kiln_argmax(lowest, KILN_KEEP(KILN_ALL)), KILN_I64, KILN_SHAPE(1, 1), 0);
}

TEST_PROGRAM(TEST(strides), TEST(channels), TEST(partial_vectors), TEST(quotients), TEST(remainders),
             TEST(searches_among_equals))
