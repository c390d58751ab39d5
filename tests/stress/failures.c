/* Fails each allocation, call to the plugin and file operation in turn, once and then for good. Each trial is
 * a new process, so that no cache hides a call. It must end in an error or the right value, leave every array
 * as it was and no buffer behind, and give the right value when tried again. */
#include "child.h"
#include "inject.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* The input is a table of the numbers from 0; it is large enough for its buffer to be reused in place. */
enum { ROWS = 80, COLUMNS = 128, COUNT = ROWS * COLUMNS, NEVER_STRUCK = 3 };
#define TOTAL ((int64_t)COUNT * (COUNT - 1) / 2)

/* Each scenario gives an array whose sum is known. */
static kiln_array *rows_and_siblings(const kiln_array *x)
{
    kiln_array *centred = kiln_sub(x, kiln_min(x, KILN_KEEP(KILN_AXIS(1))));
    return kiln_add(kiln_max(centred, KILN_AXIS(0)), kiln_argmax(x, KILN_AXIS(0)));
}

static kiln_array *split_search(const kiln_array *x)
{
    kiln_array *wide = kiln_tile(kiln_transpose(x), KILN_SHAPE(2, 4));
    return kiln_add(kiln_argmin(wide, KILN_ALL), kiln_sum(wide, KILN_ALL));
}

static kiln_array *long_chain(const kiln_array *x)
{
    kiln_array *total = kiln_share(x);
    for (int i = 0; i < 40; i++)
        total = kiln_add(total, 1);
    return total;
}

static kiln_array *time_loop(const kiln_array *x)
{
    kiln_array *u = kiln_add(x, 0);
    for (int i = 0; i < 3; i++) {
        if (kiln_eval(u) != KILN_OK)
            return NULL;
        kiln_array *next = kiln_add(u, 1);
        kiln_assign(&u, next);
        kiln_release(next);
    }
    return u;
}

static kiln_array *updates(const kiln_array *x)
{
    kiln_array *u = kiln_share(x);
    kiln_update(&u, KILN_INDEX(0), kiln_slice(u, KILN_INDEX(1)));
    kiln_update(&u, KILN_INDEX(KILN_WHOLE, 0), kiln_add(kiln_slice(u, KILN_INDEX(KILN_WHOLE, 0)), 1));
    return u;
}

static kiln_array *gather_and_filter(const kiln_array *x)
{
    kiln_array *row = kiln_take(x, kiln_zeros(KILN_I64, KILN_SHAPE(1)), 0);
    return kiln_filter(row, kiln_less(row, 10));
}

static kiln_array *scatter_adding(const kiln_array *x)
{
    return kiln_scatter(x, KILN_INDEX(kiln_zeros(KILN_I64, KILN_SHAPE(5))), 1, KILN_SUM);
}

static kiln_array *sort_and_scan(const kiln_array *x)
{
    kiln_array *sorted = kiln_sort(kiln_flip(x, KILN_ALL), 0, KILN_ASCENDING);
    return kiln_slice(kiln_cumsum(sorted, 1), KILN_INDEX(KILN_WHOLE, -1));
}

static kiln_array *matrix_product(const kiln_array *x)
{
    return kiln_matmul(x, kiln_ones(KILN_I64, KILN_SHAPE(COLUMNS, 40)));
}

/* Twice the identity, with `rank` of its diagonal left. */
static kiln_array *doubling(const kiln_array *x, int64_t rows, int64_t columns, int64_t rank)
{
    kiln_array *two = kiln_cast(kiln_slice(x, KILN_INDEX(0, 2)), KILN_F64);
    kiln_array *kept = kiln_less(kiln_iota(KILN_I64, KILN_SHAPE(columns)), rank);
    kiln_array *a = kiln_mul(kiln_mul(kiln_eye(KILN_F64, KILN_SHAPE(rows, columns), 0), kept), two);
    return kiln_eval(a) == KILN_OK ? a : NULL;
}

static kiln_array *rounded(const kiln_array *x, double factor)
{
    return kiln_cast(kiln_add(kiln_mul(x, factor), 0.5), KILN_I64);
}

/* The first call finds the library, and the others then take short cuts. */
static kiln_array *small_systems(const kiln_array *x)
{
    kiln_array *a = doubling(x, 5, 5, 5), *pivots = NULL, *q = NULL, *r = NULL;
    kiln_array *half = kiln_inverse(a), *root = kiln_cholesky(a, KILN_LOWER);
    kiln_array *one = kiln_solve(kiln_lu_factor(a, &pivots), kiln_matmul(root, root));
    kiln_qr(kiln_solve_triangular(half, one, KILN_UPPER, KILN_STORED_DIAGONAL), KILN_THIN, &q, &r);
    return rounded(kiln_matmul(kiln_matmul(q, r), kiln_slice(a, KILN_INDEX(0))), 1);
}

/* By the SVD, by pivoting, and through q. */
static kiln_array *least_squares(const kiln_array *x)
{
    kiln_array *small = kiln_sum(kiln_pinv(doubling(x, 4, 9, 3), KILN_DEFAULT_CUTOFF), KILN_ALL);
    kiln_array *large = kiln_sum(kiln_pinv(doubling(x, 170, 170, 7), KILN_DEFAULT_CUTOFF), KILN_ALL);
    kiln_array *fit =
        kiln_lstsq(doubling(x, 3, 5000, 2), kiln_ones(KILN_F64, KILN_SHAPE(3)), KILN_DEFAULT_CUTOFF);
    return rounded(kiln_add(kiln_add(small, large), kiln_sum(fit, KILN_ALL)), 2);
}

static kiln_array *whole_sum(const kiln_array *x)
{
    return kiln_sum(rounded(x, 1), KILN_ALL);
}

/* By the plugin's jobs, the first as a short cut. The medians of a ramp differ from it only in ways that
 * cancel. */
static kiln_array *image_filters(const kiln_array *x)
{
    kiln_array *image = kiln_cast(x, KILN_F64), *taps = kiln_ones(KILN_F64, KILN_SHAPE(2, 2));
    kiln_array *pair = kiln_slice(taps, KILN_INDEX(0));
    if (kiln_eval(image, taps) != KILN_OK)
        return NULL;
    kiln_array *lazy = kiln_convolve(image, taps, KILN_CONVOLVE_FULL);
    if (kiln_eval(lazy) != KILN_OK)
        return NULL;
    kiln_array *twice = kiln_convolve_separable(lazy, KILN_ARRAYS(pair, pair), (kiln_convolve_options){0});
    kiln_array *layer =
        kiln_conv_layer(kiln_reshape(image, KILN_SHAPE(1, 1, ROWS, COLUMNS)),
                        kiln_ones(KILN_F64, KILN_SHAPE(4, 1, 3, 3)), (kiln_layer_options){.padding = {2, 2}});
    return kiln_add(kiln_add(whole_sum(twice), whole_sum(layer)),
                    whole_sum(kiln_median_filter(image, KILN_SHAPE(3, 3), KILN_PAD_EDGE)));
}

/* A ramp is its own running median, and its own polyline. */
static kiln_array *signals(const kiln_array *x)
{
    kiln_array *ramp = kiln_contiguous(kiln_flatten(kiln_cast(x, KILN_F64)));
    return kiln_add(whole_sum(kiln_median_filter(ramp, KILN_SHAPE(41), KILN_PAD_EDGE)),
                    whole_sum(kiln_interp(ramp, ramp, ramp)));
}

/* Ramps are perfectly correlated: in pairs, and by the parts of complex ones. */
static kiln_array *correlations(const kiln_array *x)
{
    kiln_array *four = kiln_corrcoef(kiln_reshape(x, KILN_SHAPE(4, -1))),
               *two = kiln_corrcoef(kiln_reshape(x, KILN_SHAPE(2, -1)));
    kiln_array *five =
        kiln_real(kiln_corrcoef(kiln_cast(kiln_slice(x, KILN_INDEX(KILN_STEP(0, 5, 1))), KILN_C128)));
    return kiln_add(kiln_add(whole_sum(four), whole_sum(two)), whole_sum(five));
}

typedef struct scenario {
    const char *name;
    kiln_array *(*compute)(const kiln_array *x);
    int64_t sum;
} scenario;

#define SCENARIO(function, sum)                                                                              \
    {                                                                                                        \
#function, function, sum                                                                             \
    }
static const scenario scenarios[] = {
    SCENARIO(rows_and_siblings, COLUMNS *(COLUMNS - 1) / 2 + COLUMNS * (ROWS - 1)),
    SCENARIO(split_search, 8 * TOTAL),
    SCENARIO(long_chain, TOTAL + 40L * COUNT),
    SCENARIO(time_loop, TOTAL + 3L * COUNT),
    SCENARIO(updates, TOTAL + (int64_t)COLUMNS * COLUMNS + ROWS),
    SCENARIO(gather_and_filter, 45),
    SCENARIO(scatter_adding, TOTAL + 5L * COLUMNS),
    SCENARIO(sort_and_scan, TOTAL),
    SCENARIO(matrix_product, 40 * TOTAL),
    SCENARIO(small_systems, 4),
    SCENARIO(least_squares, 3 + 7 + 2),
    SCENARIO(image_filters, (16 + 36 + 1) * TOTAL),
    SCENARIO(signals, 2 * TOTAL),
    SCENARIO(correlations, 16 + 4 + 25),
};

static struct {
    const scenario *scenario;
    const char *tier;
    inject_kind kind;
    long spared;
    bool lasting;
} trial;

static int64_t numbers[COUNT];

/* Adds up on the host, which takes no kernel. */
static bool sums_to(const kiln_array *array, int64_t wanted)
{
    if (kiln_to_host(array, numbers, sizeof numbers) != KILN_OK)
        return false;
    for (int64_t i = 0; i < kiln_size(array); i++)
        wanted -= numbers[i];
    ENSURE(wanted == 0);
    return true;
}

static kiln_array *table(void)
{
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
    return kiln_from_host(numbers, KILN_I64, KILN_SHAPE(ROWS, COLUMNS));
}

static int finish(kiln_scope *scope, bool struck)
{
    kiln_scope_close(scope);
    ENSURE(kiln_device_memory(kiln_get_device()).used_buffers == 0);
    return struck ? EXIT_SUCCESS : NEVER_STRUCK;
}

static int try_scenario(void)
{
    setenv("KILN_CPU_TIER", trial.tier, 1);
    kiln_scope *scope = kiln_scope_open();
    kiln_array *stored = table(), *lazy = kiln_positive(kiln_mul(stored, 1));
    inject_begin(trial.kind, trial.spared, trial.lasting);
    kiln_array *result = trial.scenario->compute(lazy);
    bool worked = sums_to(result, trial.scenario->sum), struck = inject_end();
    ENSURE(worked || (struck && kiln_error_code() != KILN_OK && *kiln_error()));
    /* A variable whose assignment failed stays marked; any other result can be evaluated again. */
    if (!kiln_share(result))
        result = trial.scenario->compute(lazy);
    ENSURE(sums_to(result, trial.scenario->sum) && sums_to(lazy, TOTAL) && sums_to(stored, TOTAL));
    return finish(scope, struck);
}

static int try_starting(void)
{
    kiln_scope *scope = kiln_scope_open();
    inject_begin(trial.kind, trial.spared, trial.lasting);
    bool worked = sums_to(table(), TOTAL), struck = inject_end();
    ENSURE(worked || (struck && *kiln_error()));
    ENSURE(sums_to(kiln_add(kiln_ones(KILN_I64, KILN_SCALAR), 1), 2));
    ENSURE(strcmp(kiln_device_backend(kiln_get_device()), "cpu") == 0);
    return finish(scope, struck);
}

static int fail_in_turn(const char *name, int (*body)(void))
{
    int faults = 0, trials = 0;
    for (int lasting = 0; lasting < 2; lasting++) {
        trial.lasting = lasting;
        for (trial.spared = 0; faults < 3; trial.spared++, trials++) {
            int status =
                trial.kind == INJECT_FILE ? inject_status_of_watched_child(body) : status_of_child(body);
            if (status == NEVER_STRUCK)
                break;
            if (status != EXIT_SUCCESS && ++faults)
                print_error("%s: status %d when call %ld%s failed\n", name, status, trial.spared,
                            lasting ? " and all after it" : "");
        }
    }
    print_message("%s: %d trials\n", name, trials);
    assert_true(trials > 0);
    return faults;
}

static void fail_scenarios(inject_kind kind, const char *tier, size_t count)
{
    int faults = 0;
    trial.kind = kind;
    trial.tier = tier;
    for (trial.scenario = scenarios; trial.scenario < scenarios + count; trial.scenario++)
        faults += fail_in_turn(trial.scenario->name, try_scenario);
    assert_int_equal(faults, 0);
}

enum { ALL = sizeof scenarios / sizeof *scenarios };

static void each_allocation_fails(void **state)
{
    (void)state;
    fail_scenarios(INJECT_ALLOCATION, "interpret", ALL);
}

static void each_plugin_call_fails(void **state)
{
    (void)state;
    fail_scenarios(INJECT_PLUGIN, "interpret", ALL);
}

static void each_step_of_compiling_fails(void **state)
{
    (void)state;
    const char *full = getenv("TEST_FULL");
    fail_scenarios(INJECT_PLUGIN, "compile", full && *full ? ALL : 1);
    if (full && *full)
        fail_scenarios(INJECT_ALLOCATION, "compile", 1);
}

static void each_allocation_of_starting_fails(void **state)
{
    (void)state;
    trial.kind = INJECT_ALLOCATION;
    assert_int_equal(fail_in_turn("starting", try_starting), 0);
}

static void each_file_operation_of_starting_and_compiling_fails(void **state)
{
    (void)state;
    if (!inject_files_work())
        skip();
    trial.kind = INJECT_FILE;
    assert_int_equal(fail_in_turn("starting", try_starting), 0);
    const char *full = getenv("TEST_FULL");
    if (!full || !*full)
        return;
    fail_scenarios(INJECT_FILE, "compile", 1);
    setenv("KILN_CACHE_DIR", "/dev/null/no-cache", 1);
    fail_scenarios(INJECT_FILE, "compile", 1);
}

int main(void)
{
    setenv("KILN_BACKENDS", "cpu", 1);
    /* libgomp exits if it has no memory, in its start-up or for a team, and the loader does not always
     * recover. */
    setenv("OMP_NUM_THREADS", "1", 1);
    char program[PATH_MAX], plugin[PATH_MAX + 32];
    ENSURE(realpath("/proc/self/exe", program));
    (void)snprintf(plugin, sizeof plugin, "%s/../plugins/.libs/kiln-cpu.so", dirname(program));
    ENSURE(dlopen(plugin, RTLD_NOW));
    /* libgfortran's start-up exits too. */
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    ENSURE(dlopen("libopenblas.so.0", RTLD_NOW));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_fails), cmocka_unit_test(each_plugin_call_fails),
        cmocka_unit_test(each_step_of_compiling_fails), cmocka_unit_test(each_allocation_of_starting_fails),
        cmocka_unit_test(each_file_operation_of_starting_and_compiling_fails)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
