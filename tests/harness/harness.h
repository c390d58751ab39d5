/* The harness for tests of results: a test is written once and runs in every configuration.
 *
 *     static void doubles(void)
 *     {
 *         kiln_array *x = ARRAY(KILN_F32, KILN_SHAPE(3), 1, 2, 3);
 *         WANT_VALUES(kiln_mul(x, 2), KILN_F32, KILN_SHAPE(3), 2, 4, 6);
 *         WANT_ERROR(kiln_sum(x, KILN_AXIS(1)), KILN_ERROR_SHAPE, "axis 1");
 *     }
 *     TEST_PROGRAM(TEST(doubles))
 *
 * Link with $(harness_libs). `program [FILTER]` runs the tests whose names contain FILTER. With KILN_BACKENDS
 * set it runs once, in the environment as it is. Otherwise it runs itself in each configuration of
 * configurations.c, or in those whose names contain TEST_CONFIGURATION, and checks that the CPU's two tiers
 * gave the same bits.
 *
 * Each test has a scope of its own. What it wants is evaluated in batches, because each program that a driver
 * builds costs half a second. */
#ifndef KILN_TESTS_HARNESS_H
#define KILN_TESTS_HARNESS_H

#include <kiln.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COUNT_OF(list) (sizeof(list) / sizeof *(list))

enum { DTYPE_COUNT = KILN_C128 + 1 };

/* Holds every value of every element type exactly. */
typedef long double _Complex test_number;

typedef struct test_case {
    const char *name;
    void (*run)(void);
} test_case;

int harness_main(int argc, char **argv, const test_case *cases, size_t count);

/* clang-format off */
#define TEST(function) {#function, function}
/* clang-format on */
#define TEST_PROGRAM(...)                                                                                    \
    int main(int argc, char **argv)                                                                          \
    {                                                                                                        \
        static const test_case cases[] = {__VA_ARGS__};                                                      \
        return harness_main(argc, argv, cases, COUNT_OF(cases));                                             \
    }

/* Whether this is `make check-full`. */
bool harness_full(void);

/* Whether this is `make check` on the simulated GPU, which runs unoptimised code on one core. */
bool harness_slow_device(void);

/* Thins out a cross product: true for one `index` in each `period`, a different one in each configuration;
 * and always under `make check-full`. */
bool harness_sampled(size_t index, size_t period);

/* Zeroed memory, and a formatted string, that last until the test ends. */
void *harness_allocate(size_t count, size_t size);
const char *harness_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The next number of a stream that restarts with each test. */
uint64_t harness_random(void);

/* Facts about types and shapes that do not come from the library. */
bool is_signed_type(kiln_dtype dtype);
bool is_integer_type(kiln_dtype dtype);
bool is_float_type(kiln_dtype dtype);
bool is_complex_type(kiln_dtype dtype);
kiln_dtype part_type(kiln_dtype dtype);
size_t element_count(kiln_shape shape);

/* What kiln_cast is documented to give: the nearest float, or a truncated and saturated integer. */
test_number number_cast(test_number value, kiln_dtype dtype);

/* An integer's low bits as an integer type. */
test_number number_wrap(unsigned __int128 value, kiln_dtype dtype);

/* The distance between neighbouring values of a float or complex type at this magnitude. */
long double number_ulp(long double size, kiln_dtype dtype);

/* `count` values that the type holds: pseudo-random between `low` and `high`, in both parts if it is complex.
 */
test_number *numbers_between(kiln_dtype dtype, size_t count, double low, double high);

/* A stored array of the values, each cast to the type; and an array's elements, until the test ends. */
kiln_array *array_of(kiln_dtype dtype, kiln_shape shape, const test_number *values);
test_number *numbers_of(const kiln_array *array);

/* The same lazy value, which will be stored in row-major order however its operands lie. */
static inline kiln_array *in_rows(const kiln_array *array)
{
    return kiln_reshape(kiln_flatten(array), kiln_shape_of(array));
}

typedef struct expectation {
    const char *label;
    const kiln_array *array;
    kiln_dtype dtype;
    kiln_shape shape;
    const test_number *values; /* copied */
    /* With neither `ulps` nor `error`, each element must equal its value cast to the type, a zero in its sign
     * too. Otherwise it may be off by their sum; a complex number's ulp is that of its larger part. NaN
     * matches only NaN. */
    double ulps, error;
    bool any_zero;       /* either zero matches */
    bool signed_zero;    /* a value of exactly 0 needs its sign, even with a tolerance */
    const bool *ignored; /* NULL, or the elements not to check; lasts until the test ends */
    /* NULL, or operands of one element each, for the report of a mismatch; they last until the test ends. */
    const test_number *operands[3];
} expectation;

/* Checks the type and the shape now, and the values with the next batch. */
void want_array(const expectation *wanted);

/* Evaluates the batch jointly and checks it. This happens unasked when it is full and when the test ends. */
void want_flush(void);

/* That the call failed, with this code and with a message that contains `words`. */
void want_failure(const char *call, bool failed, kiln_status code, const char *words);

#define HARNESS_TEXT_(x) #x
#define HARNESS_LINE_(line) __FILE__ ":" HARNESS_TEXT_(line)
#define HERE HARNESS_LINE_(__LINE__)

/* A list of numbers, which must fill `shape`. */
const test_number *numbers_filling(kiln_shape shape, size_t count, const test_number *values);
#define NUMBERS(shape, ...)                                                                                  \
    numbers_filling(shape, COUNT_OF(((const test_number[]){__VA_ARGS__})), (const test_number[]){__VA_ARGS__})

#define ARRAY(dtype, shape, ...) array_of(dtype, shape, NUMBERS(shape, __VA_ARGS__))

/* WANT(label, array, dtype, shape, values, .ulps = 2) */
#define WANT(name, result, type, sizes, ...)                                                                 \
    want_array(&(expectation){                                                                               \
        .label = (name), .array = (result), .dtype = (type), .shape = (sizes), .values = __VA_ARGS__})
#define WANT_VALUES(array, dtype, shape, ...) WANT(HERE, array, dtype, shape, NUMBERS(shape, __VA_ARGS__))
#define WANT_CLOSE(array, dtype, shape, bound, ...)                                                          \
    WANT(HERE, array, dtype, shape, NUMBERS(shape, __VA_ARGS__), .ulps = (bound))

/* For a call that returns a pointer, and for one that returns a status. */
#define WANT_ERROR(call, code, words) want_failure(HERE ": " #call, (call) == NULL, code, words)
#define WANT_STATUS(call, code, words) want_failure(HERE ": " #call, (call) == (code), code, words)

#endif
