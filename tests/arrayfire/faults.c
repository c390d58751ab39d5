/* The wrong results that users of array runtimes have reported, through libaf. */
#include "check.h"

#include <kiln.h>

#include <limits.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static af_array ones(dim_t count, af_dtype type)
{
    return AF(constant, 1, 1, &count, type);
}

static double one_and_one(void)
{
    return SCALAR(sum_all, OP(add, ones(1, f32), ones(1, f32)));
}

CASE(r5_a_total_that_is_never_evaluated)
{
    const dim_t count = 10000000;
    float *host = calloc(count, sizeof *host);
    af_array total = NULL;
    host[0] = 1;
    carry(&total, AF(constant, 0, 1, &count, f32));
    for (int i = 0; i < 60; i++) {
        carry(&total, OP(add, total, BY(mul, AF(create_array, host, 1, &count, f32), 2)));
        collect(0);
    }
    free(host);
    assert_true(SCALAR(sum_all, finished(total)) == 120);
    assert_in_range(kiln_device_memory(kiln_get_device()).peak_bytes, 0, 8 * count * sizeof *host);
}

CASE(r1_r2_long_sums_and_counts)
{
    assert_true(SCALAR(sum_all, ones(100000000, f32)) == 1e8);
    WANT_COLUMN(AF(count, ones(2200000000, u8), 0), u32, 2.2e9);
}

CASE(r3_r4_division_and_nan)
{
    WANT_COLUMN(OP(div, COLUMN(s32, 1, INT_MIN), COLUMN(s32, 0, -1)), s32, 0, INT_MIN);
    float values[256];
    for (int i = 0; i < 256; i++)
        values[i] = i * 37 % 256 == 255 ? NAN : (float)(i * 37 % 256);
    must(af_get_data_ptr(values, AF(sort, AF(create_array, values, 1, DIMS(256), f32), 0, true)));
    for (int i = 0; i < 255; i++)
        assert_true(values[i] == i);
    assert_true(isnan(values[255]));
}

CASE(r6_fork)
{
    af_array x = AF(range, 1, DIMS(1 << 20), 0, s64);
    double sum = SCALAR(sum_all, x), unused = 0, again = 0;
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        alarm(100);
        af_err error = af_sum_all(&again, &unused, x);
        _exit(error == AF_SUCCESS ? again != sum
                                  : kiln_device_describe(kiln_get_device()) &&
                                        !strcmp(kiln_device_backend(kiln_get_device()), "cpu"));
    }
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

CASE(r7_r12_a_failed_allocation)
{
    af_array out = NULL;
    af_err error = af_randu(&out, 2, DIMS(1000000000, 1000000000), f32);
    WANT_ERROR(error ? error : af_eval(finished(out)), AF_ERR_NO_MEM, "");
    WANT_ERROR(af_constant(&out, 0, 3, DIMS(1LL << 40, 1LL << 40, 1LL << 40), f32), AF_ERR_NO_MEM,
               "af_constant");
    assert_true(one_and_one() == 2);
}

CASE(r8_a_lazy_array_tiled_both_ways)
{
    af_array c = BY(div, BY(sub, AF(range, 1, DIMS(5), 0, f32), 2), 2);
    af_array x = AF(tile, AF(transpose, c, false), 5, 1, 1, 1), y = AF(tile, c, 1, 5, 1, 1);
    WANT(part(OP(add, squared(x), squared(y)), (af_seq){0, 0, 1}, af_span), f32, DIMS(1, 5), 2, 1.25, 1, 1.25,
         2);
}

CASE(r9_a_long_loop_compiles_little)
{
    af_array m = AF(constant, 1, 2, DIMS(10, 10), f32), p = NULL, q = NULL;
    uint64_t before = kiln_get_counters().kernels;
    carry(&p, AF(constant, 0, 1, DIMS(10), f32));
    carry(&q, p);
    size_t mark = collector_mark();
    for (int i = 0; i < 1000; i++) {
        carry(&p, OP(add, p, AF(sum, m, 1)));
        carry(&q, OP(add, q, p));
        collect(mark);
    }
    assert_true(SCALAR(max_all, finished(p)) == 10000);
    assert_true(SCALAR(min_all, finished(q)) == 5005000);
    assert_in_range(kiln_get_counters().kernels - before, 1, 12);
}

CASE(r10_a_slice_assigned_to_its_own_array)
{
    af_array a = ARRAY(f32, DIMS(2, 2, 2), 0, 1, 2, 3, 4, 5, 6, 7);
    af_array slice = AF(index, a, 3, ((af_seq[]){{1, 1, 1}, af_span, af_span}));
    must(af_assign_seq(&a, a, 3, (af_seq[]){{0, 0, 1}, af_span, af_span}, slice));
    WANT(a, f32, DIMS(2, 2, 2), 1, 1, 3, 3, 5, 5, 7, 7);
}

CASE(r11_a_decimal_comma)
{
    char *text = NULL;
    setenv("LOCPATH", TEST_LOCALES, 1);
    assert_non_null(setlocale(LC_NUMERIC, "de_DE"));
    must(af_array_to_string(&text, "", BY(mul, COLUMN(f32, 1.5), 0.5), 2, false));
    assert_non_null(strstr(text, " 0.75 "));
    assert_string_equal(localeconv()->decimal_point, ",");
    af_free_host(text);
    setlocale(LC_NUMERIC, "C");
}

static void *draw_once(void *total)
{
    *(double *)total += SCALAR(count_all, BY(lt, AF(randu, 1, DIMS(8), f32), 2));
    collect(0);
    return NULL;
}

CASE(r13_short_lived_threads)
{
    double total = 0;
    size_t used[2];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 1000; i++) {
            pthread_t thread;
            assert_int_equal(pthread_create(&thread, NULL, draw_once, &total), 0);
            pthread_join(thread, NULL);
        }
        used[round] = mallinfo2().uordblks;
    }
    assert_true(total == 16000);
    /* The least that malloc hands out, for each thread. */
    assert_true(used[1] < used[0] + 1000 * 32);
}

enum { READERS = 4, ROUNDS = 200, SHARED = 6 };

typedef struct reader {
    pthread_t thread;
    af_array arrays[SHARED]; /* its own handles to cells that all readers share */
    int first;
    double total;
} reader;

static void *read_shared(void *argument)
{
    reader *self = argument;
    for (int i = 0; i < SHARED; i++) {
        af_array next = finished(self->arrays[(self->first + i) % SHARED]);
        AF(randu, 1, DIMS(4), f32);
        self->total += SCALAR(sum_all, next);
        must(af_sync(-1));
        collect(0);
    }
    return NULL;
}

CASE(threads_share_arrays_that_are_not_made_yet)
{
    for (int round = 0; round < ROUNDS; round++) {
        af_array x = COLUMN(f32, 3, 0, 1), values = NULL, keys = AF(sort_by_key, &values, x, x, 0, true);
        af_array shared[SHARED] = {keys,          finished(values),        AF(where, x),
                                   AF(sum, x, 0), AF(tile, x, 1, 2, 1, 1), ones(5, f32)};
        reader readers[READERS];
        for (int r = 0; r < READERS; r++) {
            readers[r] = (reader){.first = r * round};
            for (int i = 0; i < SHARED; i++)
                must(af_retain_array(&readers[r].arrays[i], shared[i]));
        }
        collect(0);
        for (int r = 0; r < READERS; r++)
            assert_int_equal(pthread_create(&readers[r].thread, NULL, read_shared, &readers[r]), 0);
        for (int r = 0; r < READERS; r++) {
            pthread_join(readers[r].thread, NULL);
            assert_true(readers[r].total == 4 + 4 + 2 + 4 + 8 + 5);
        }
    }
}

TEST_PROGRAM(TEST(r5_a_total_that_is_never_evaluated), TEST(r1_r2_long_sums_and_counts),
             TEST(r3_r4_division_and_nan), TEST(r6_fork), TEST(r7_r12_a_failed_allocation),
             TEST(r8_a_lazy_array_tiled_both_ways), TEST(r9_a_long_loop_compiles_little),
             TEST(r10_a_slice_assigned_to_its_own_array), TEST(r11_a_decimal_comma),
             TEST(r13_short_lived_threads), TEST(threads_share_arrays_that_are_not_made_yet))
