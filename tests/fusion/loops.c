/* Scopes, variables, and loops that stay flat in work and memory however long they run. */
#include "../harness/harness.h"

#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

static uint64_t device_bytes(void)
{
    return kiln_device_memory(kiln_get_device()).used_bytes;
}

static void a_scope_frees_all_that_was_not_kept(void)
{
    enum { LENGTH = 1 << 18 };
    const float *zeros = harness_allocate(LENGTH, sizeof *zeros);
    uint64_t before = device_bytes();
    kiln_scope *outer = kiln_scope_open();
    kiln_scope *inner = kiln_scope_open();
    kiln_from_host(zeros, KILN_F32, KILN_SHAPE(LENGTH));
    kiln_array *kept = kiln_keep(ARRAY(KILN_I32, KILN_SHAPE(2), 1, 2));
    kiln_array *retained = kiln_retain(ARRAY(KILN_I32, KILN_SHAPE(2), 10, 20));
    assert_true(device_bytes() >= before + LENGTH * sizeof *zeros);
    kiln_scope_close(inner);
    assert_true(device_bytes() < before + LENGTH);
    kiln_scope_open(); /* left open */
    kiln_array *sum = kiln_scope_return(outer, kiln_add(kept, retained));
    kiln_release(retained);
    WANT_VALUES(sum, KILN_I32, KILN_SHAPE(2), 11, 22);
}

static void a_failed_assignment_is_reported_and_loses_nothing(void)
{
    kiln_array *u = ARRAY(KILN_I32, KILN_SHAPE(2), 1, 2), *other = ARRAY(KILN_I32, KILN_SHAPE(3), 0, 0, 0);
    assert_int_equal(kiln_assign(&u, kiln_add(u, other)), KILN_ERROR_SHAPE);
    WANT_ERROR(kiln_sum(other, KILN_AXIS(4)), KILN_ERROR_SHAPE, "axis 4");
    kiln_assign(&u, kiln_add(u, 1));
    WANT_STATUS(kiln_eval(u), KILN_ERROR_SHAPE, "(2,) and (3,)");
    kiln_recover(u);
    WANT_VALUES(u, KILN_I32, KILN_SHAPE(2), 1, 2);
}

/* Each step moves the ring one place and adds 1. */
static void advance(kiln_array **ring, int steps)
{
    for (int step = 0; step < steps; step++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_assign(ring, kiln_add(kiln_roll(*ring, 1, 0), 1));
        kiln_scope_close(scope);
    }
}

static void a_time_loop_is_flat(void)
{
    int steps = harness_full() ? 1000000 : 10000;
    kiln_array *ring = ARRAY(KILN_I32, KILN_SHAPE(5), 0, 10, 20, 30, 40);
    advance(&ring, 1000);
    kiln_counters start = kiln_get_counters();
    advance(&ring, steps);
    kiln_counters middle = kiln_get_counters();
    assert_int_equal(kiln_sync(), KILN_OK);
    size_t heap = mallinfo2().uordblks;
    advance(&ring, steps);
    kiln_counters end = kiln_get_counters();
    assert_int_equal(kiln_sync(), KILN_OK);
    assert_true(mallinfo2().uordblks < heap + (1 << 20));
    assert_int_equal(end.plans, start.plans);
    assert_in_range(end.launches - middle.launches, 1, middle.launches - start.launches + 2);
    int added = 1000 + 2 * steps;
    WANT_VALUES(ring, KILN_I32, KILN_SHAPE(5), added, added + 10, added + 20, added + 30, added + 40);
}

/* Written as a binding would: no variables, and every value read through a reduction. */
static void a_loop_that_reads_a_residual_is_flat(void)
{
    kiln_array *u = kiln_retain(kiln_zeros(KILN_I32, KILN_SHAPE(100)));
    kiln_counters early = {0};
    for (int step = 1; step <= 300; step++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_array *next = kiln_retain(kiln_add(u, step));
        int64_t sum = 0;
        assert_int_equal(kiln_item_i64(kiln_sum(next, KILN_ALL), &sum), KILN_OK);
        assert_int_equal(sum, 100 * step * (step + 1) / 2);
        assert_true(step < 10 || kiln_is_evaluated(next)); /* and so is not computed again by the next step */
        kiln_scope_close(scope);
        kiln_release(u);
        u = next;
        early = step == 10 ? kiln_get_counters() : early;
    }
    kiln_release(u);
    /* No new plan means no larger graph. */
    assert_int_equal(kiln_get_counters().plans, early.plans);
}

static void reading_one_element_stores_nothing_on_a_guess(void)
{
    enum { LENGTH = 1 << 16 };
    kiln_array *x = kiln_ones(KILN_I32, KILN_SHAPE(LENGTH));
    assert_int_equal(kiln_eval(x), KILN_OK);
    kiln_array *twice_read = kiln_mul(x, 2);
    assert_int_equal(kiln_eval(kiln_sum(twice_read, KILN_ALL)), KILN_OK);
    assert_int_equal(kiln_eval(kiln_max(twice_read, KILN_ALL)), KILN_OK);
    assert_true(kiln_is_evaluated(twice_read));
    kiln_array *alike = kiln_mul(x, 3);
    int64_t element = 0;
    assert_int_equal(kiln_item_i64(kiln_slice(alike, KILN_INDEX(5)), &element), KILN_OK);
    assert_int_equal(element, 3);
    assert_false(kiln_is_evaluated(alike));
}

static void r9_a_loop_that_never_evaluates(void)
{
    kiln_array *ones = kiln_ones(KILN_F32, KILN_SHAPE(10, 10));
    kiln_array *p = kiln_zeros(KILN_F32, KILN_SHAPE(10)), *q = kiln_share(p);
    assert_int_equal(kiln_eval(ones), KILN_OK);
    kiln_counters before = kiln_get_counters();
    for (int step = 0; step < 1000; step++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_assign(&p, kiln_add(p, kiln_sum(ones, KILN_AXIS(1))));
        kiln_assign(&q, kiln_add(q, p));
        kiln_scope_close(scope);
    }
    WANT_VALUES(kiln_slice(p, KILN_INDEX(3)), KILN_F32, KILN_SCALAR, 10000);
    WANT_VALUES(kiln_slice(q, KILN_INDEX(7)), KILN_F32, KILN_SCALAR, 5005000);
    want_flush();
    assert_in_range(kiln_get_counters().kernels - before.kernels, 1, 6);
}

static void r9_without_variables(void)
{
    kiln_array *ones = kiln_ones(KILN_F32, KILN_SHAPE(10, 10));
    kiln_array *p = kiln_zeros(KILN_F32, KILN_SHAPE(10)), *q = p;
    assert_int_equal(kiln_eval(ones), KILN_OK);
    kiln_counters before = kiln_get_counters();
    for (int step = 0; step < 1000; step++) {
        p = kiln_add(p, kiln_sum(ones, KILN_AXIS(1)));
        q = kiln_add(q, p);
    }
    WANT_VALUES(kiln_slice(p, KILN_INDEX(3)), KILN_F32, KILN_SCALAR, 10000);
    WANT_VALUES(kiln_slice(q, KILN_INDEX(7)), KILN_F32, KILN_SCALAR, 5005000);
    want_flush();
    assert_in_range(kiln_get_counters().kernels - before.kernels, 1, 8);
}

/* Lets go of `old`, as a binding does when a name is given a new value. */
static kiln_array *replacing(kiln_array *old, const kiln_array *value)
{
    kiln_array *kept = kiln_retain(value);
    kiln_release(old);
    return kept;
}

/* The pair walks the Fibonacci numbers, which wrap, and nothing reads the total until the end. */
static void add_up_fibonacci(kiln_array **state, int steps)
{
    for (int step = 0; step < steps; step++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_array *next = kiln_add(state[0], state[1]);
        state[2] = replacing(state[2], kiln_add(state[2], kiln_mul(next, 3)));
        state[0] = replacing(state[0], state[1]);
        state[1] = replacing(state[1], next);
        kiln_scope_close(scope);
    }
}

static void a_loop_of_retained_handles_repeats_its_plans(void)
{
    enum { STEPS = 2000 };
    kiln_array *state[3];
    for (int i = 0; i < 3; i++)
        state[i] = kiln_retain(ARRAY(KILN_U32, KILN_SHAPE(2), 1, 1));
    add_up_fibonacci(state, STEPS);
    kiln_counters before = kiln_get_counters();
    add_up_fibonacci(state, STEPS);
    kiln_counters after = kiln_get_counters();
    assert_int_equal(after.plans, before.plans);
    assert_int_equal(after.launches - before.launches, after.evaluations - before.evaluations);
    assert_in_range(after.evaluations - before.evaluations, STEPS / 100, STEPS / 10);
    uint32_t a = 1, b = 1, total = 1;
    for (int step = 0; step < 2 * STEPS; step++) {
        uint32_t next = a + b;
        total += 3 * next;
        a = b;
        b = next;
    }
    WANT_VALUES(state[2], KILN_U32, KILN_SHAPE(2), total, total);
    want_flush();
    for (int i = 0; i < 3; i++)
        kiln_release(state[i]);
}

/* Euler's steps for three coupled counts, as a binding's user writes them: the rates keep their names. */
static void step_by_named_rates(kiln_array **state, const kiln_array *gain, int steps)
{
    kiln_array *rates[3] = {NULL};
    for (int step = 0; step < steps; step++) {
        kiln_scope *scope = kiln_scope_open();
        for (int i = 0; i < 3; i++)
            rates[i] = replacing(rates[i], kiln_bitwise_xor(kiln_mul(state[(i + 1) % 3], gain), state[i]));
        for (int i = 0; i < 3; i++)
            state[i] = replacing(state[i], kiln_add(state[i], rates[i]));
        kiln_scope_close(scope);
    }
    for (int i = 0; i < 3; i++)
        kiln_release(rates[i]);
}

/* The gain is a write that is still waiting when the loop starts. */
static void a_loop_does_not_store_its_named_temporaries(void)
{
    enum { STEPS = 1000, LENGTH = 256 };
    kiln_array *state[3], *gain = kiln_ones(KILN_U32, KILN_SHAPE(LENGTH));
    uint32_t values[] = {1, 2, 3};
    for (int i = 0; i < 3; i++)
        state[i] = kiln_retain(kiln_full(values[i], KILN_U32, KILN_SHAPE(LENGTH)));
    assert_int_equal(kiln_eval(state[0], state[1], state[2], gain), KILN_OK);
    kiln_update(&gain, KILN_INDEX(0), 5);
    kiln_counters before = kiln_get_counters();
    step_by_named_rates(state, gain, STEPS);
    kiln_counters after = kiln_get_counters();
    uint64_t cuts = after.evaluations - before.evaluations;
    assert_in_range(cuts, STEPS / 15, STEPS / 5);
    assert_in_range(after.plans - before.plans, 1, 4);
    assert_in_range((after.bytes_stored - before.bytes_stored) / cuts, 1, 4 * sizeof *values * LENGTH);
    for (int step = 0; step < STEPS; step++) {
        uint32_t rates[3];
        for (int i = 0; i < 3; i++)
            rates[i] = values[(i + 1) % 3] * 5 ^ values[i];
        for (int i = 0; i < 3; i++)
            values[i] += rates[i];
    }
    for (int i = 0; i < 3; i++)
        WANT_VALUES(kiln_slice(state[i], KILN_INDEX(0)), KILN_U32, KILN_SCALAR, values[i]);
    want_flush();
    for (int i = 0; i < 3; i++)
        kiln_release(state[i]);
}

static void a_long_formula_over_a_huge_range_is_not_stored(void)
{
    enum { LENGTH = 1 << 25, STEPS = 150 };
    kiln_array *x = kiln_retain(kiln_iota(KILN_I32, KILN_SHAPE(LENGTH)));
    kiln_array *two = kiln_full(2, KILN_I32, KILN_SCALAR); /* one argument, which any device has room for */
    uint64_t before = kiln_get_counters().bytes_stored;
    for (int step = 0; step < STEPS; step++)
        x = replacing(x, kiln_add(x, two));
    WANT_VALUES(kiln_slice(x, KILN_INDEX(5)), KILN_I32, KILN_SCALAR, 5 + 2 * STEPS);
    want_flush();
    assert_in_range(kiln_get_counters().bytes_stored - before, 0, 1024);
    kiln_release(x);
}

/* The bad index is in a variable that shares the loop's first value, and in nothing that the loop needs. */
static void a_loop_is_not_failed_by_a_bystander(void)
{
    kiln_array *u = NULL, *bystander = NULL;
    kiln_array *start = kiln_add(kiln_mul(kiln_add(ARRAY(KILN_I32, KILN_SHAPE(2), 0, 1), 1), 2), 1);
    kiln_assign(&bystander, kiln_take(start, ARRAY(KILN_I32, KILN_SHAPE(2), 0, 7), 0));
    kiln_assign(&u, start);
    for (int step = 0; step < 300; step++)
        assert_int_equal(kiln_assign(&u, kiln_add(u, 1)), KILN_OK);
    WANT_VALUES(u, KILN_I32, KILN_SHAPE(2), 303, 305);
    WANT_STATUS(kiln_eval(bystander), KILN_ERROR_INDEX, "index 7");
}

static void a_list_of_sums_does_not_keep_their_data(void)
{
    enum { BATCHES = 100, LENGTH = 1 << 16 };
    float *values = harness_allocate(LENGTH, sizeof *values);
    kiln_array *sums[BATCHES];
    uint64_t before = device_bytes();
    for (int i = 0; i < BATCHES; i++) {
        kiln_scope *scope = kiln_scope_open();
        values[i] = 1;
        sums[i] = kiln_claim(kiln_sum(kiln_from_host(values, KILN_F32, KILN_SHAPE(LENGTH)), KILN_ALL));
        kiln_scope_close(scope);
        assert_true(device_bytes() - before < 16 * sizeof(float) * LENGTH);
    }
    for (int i = 0; i < BATCHES; i++) {
        double sum = 0;
        assert_int_equal(kiln_item(sums[i], &sum), KILN_OK);
        assert_true(sum == i + 1);
        kiln_release(sums[i]);
    }
}

enum { SUMMED = 1 << 12 };

/* Holds enough sums for Kiln to evaluate them unasked, and returns whether it did. */
static bool pile_up_sums(const kiln_array *data)
{
    enum { SUMS = 20 };
    kiln_array *sums[SUMS];
    for (int i = 0; i < SUMS; i++)
        sums[i] = kiln_claim(kiln_sum(data, KILN_ALL));
    bool evaluated = kiln_is_evaluated(sums[0]);
    for (int i = 0; i < SUMS; i++)
        kiln_release(sums[i]);
    return evaluated;
}

static void *pile_up_on_a_thread(void *data)
{
    return pile_up_sums(data) ? data : NULL;
}

static void threads_that_come_and_go_leave_our_sums_alone(void)
{
    enum { THREADS = 70 };
    kiln_array *data = kiln_ones(KILN_I32, KILN_SHAPE(SUMMED));
    assert_int_equal(kiln_eval(data), KILN_OK);
    kiln_array *sum = kiln_retain(kiln_sum(data, KILN_ALL));
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        void *piled = NULL;
        assert_int_equal(pthread_create(&thread, NULL, pile_up_on_a_thread, data), 0);
        assert_int_equal(pthread_join(thread, &piled), 0);
        assert_non_null(piled);
    }
    assert_false(kiln_is_evaluated(sum));
    kiln_release(sum);
}

/* The sum could be another thread's by then, which could be ending the loan. */
static void borrowed_memory_is_not_read_by_unrelated_calls(void)
{
    int32_t *values = harness_allocate(SUMMED, sizeof *values);
    values[SUMMED - 1] = 5;
    kiln_borrow *borrow = kiln_borrow_host(values, KILN_I32, KILN_SHAPE(SUMMED));
    bool in_place = strcmp(kiln_device_backend(kiln_get_device()), "cpu") == 0;
    kiln_array *sum = kiln_retain(kiln_sum(kiln_borrowed(borrow), KILN_ALL));
    assert_true(pile_up_sums(kiln_from_host(values, KILN_I32, KILN_SHAPE(SUMMED))));
    assert_false(in_place && kiln_is_evaluated(sum));
    assert_int_equal(kiln_end_borrow(borrow), KILN_OK);
    values[SUMMED - 1] = 0;
    WANT_VALUES(sum, KILN_I64, KILN_SCALAR, 5);
    want_flush();
    kiln_release(sum);
}

static void an_unseen_input_is_overwritten(void)
{
    enum { LENGTH = 1 << 16 };
    float *values = harness_allocate(LENGTH, sizeof *values);
    values[LENGTH - 1] = 5;
    kiln_array *u = kiln_from_host(values, KILN_F32, KILN_SHAPE(LENGTH)), *witness = kiln_share(u);
    for (int step = 0; step < 3; step++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_assign(&u, kiln_add(kiln_mul(u, 2), 1));
        kiln_scope_close(scope);
        uint64_t stored = kiln_get_counters().bytes_stored;
        assert_int_equal(kiln_eval(u), KILN_OK);
        assert_int_equal(kiln_get_counters().bytes_stored - stored, step == 0 ? LENGTH * sizeof *values : 0);
    }
    WANT_VALUES(kiln_slice(u, KILN_INDEX(KILN_FROM(-2))), KILN_F32, KILN_SHAPE(2), 7, 47);
    WANT_VALUES(kiln_slice(witness, KILN_INDEX(KILN_FROM(-2))), KILN_F32, KILN_SHAPE(2), 0, 5);
}

static void *evaluate_soon(void *array)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return kiln_eval((kiln_array *)array) == KILN_OK ? array : NULL;
}

/* While the long sum runs, the other thread stores `next`, which then lets go of `held`. */
static void a_held_input_survives_two_threads_that_compute_from_it(void)
{
    enum { LENGTH = 1 << 14, ROUNDS = 4 };
    const int32_t *zeros = harness_allocate(LENGTH, sizeof *zeros);
    for (int round = 0; round < ROUNDS; round++) {
        kiln_array *held = kiln_from_host(zeros, KILN_I32, KILN_SHAPE(LENGTH)), *next = kiln_add(held, 1);
        kiln_array *slow = kiln_sum(
            kiln_sin(kiln_iota(KILN_F32, KILN_SHAPE(harness_slow_device() ? 1 << 16 : 1 << 23))), KILN_ALL);
        pthread_t thread;
        void *evaluated = NULL;
        assert_int_equal(pthread_create(&thread, NULL, evaluate_soon, next), 0);
        kiln_status status = kiln_eval(slow, next);
        assert_int_equal(pthread_join(thread, &evaluated), 0);
        assert_true(status == KILN_OK && evaluated);
        WANT_VALUES(kiln_slice(held, KILN_INDEX(-1)), KILN_I32, KILN_SCALAR, 0);
        WANT_VALUES(kiln_slice(next, KILN_INDEX(-1)), KILN_I32, KILN_SCALAR, 1);
    }
}

static void row_updates_need_no_scope_for_each_step(void)
{
    enum { SIDE = 128, STEPS = 50 };
    kiln_array *u = kiln_ones(KILN_I32, KILN_SHAPE(SIDE, SIDE));
    assert_int_equal(kiln_eval(u), KILN_OK);
    uint64_t before = kiln_get_counters().bytes_stored;
    for (int row = 1; row <= STEPS; row++)
        kiln_update(&u, KILN_INDEX(row), kiln_add(kiln_slice(u, KILN_INDEX(row - 1)), row));
    assert_int_equal(kiln_eval(u), KILN_OK);
    assert_in_range(kiln_get_counters().bytes_stored - before, 0, sizeof(int32_t) * SIDE * 2 * STEPS);
    WANT_VALUES(kiln_slice(u, KILN_INDEX(KILN_RANGE(STEPS, STEPS + 2), 7)), KILN_I32, KILN_SHAPE(2),
                1 + STEPS * (STEPS + 1) / 2.0, 1);
}

/* A row made from its neighbour needs no copy; one made from a range that overlaps it must have one. */
static void an_update_from_another_part_is_one_launch(void)
{
    kiln_array *u = ARRAY(KILN_I32, KILN_SHAPE(8), 1, 2, 3, 4, 5, 6, 7, 8);
    for (int64_t from = 0; from < 2; from++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_update(&u, KILN_INDEX(KILN_RANGE(3, 6)),
                    kiln_mul(kiln_slice(u, KILN_INDEX(KILN_RANGE(from, from + 3))), 10));
        kiln_scope_close(scope);
        kiln_counters before = kiln_get_counters();
        assert_int_equal(kiln_eval(u), KILN_OK);
        assert_int_equal(kiln_get_counters().launches - before.launches, 1 + from);
    }
    WANT_VALUES(u, KILN_I32, KILN_SHAPE(8), 1, 2, 3, 20, 30, 100, 7, 8);
}

static void a_sweep_over_rows_repeats_its_plan(void)
{
    enum { ROWS = 1000 };
    kiln_array *u = kiln_ones(KILN_I32, KILN_SHAPE(ROWS, 4));
    assert_int_equal(kiln_eval(u), KILN_OK);
    uint64_t before = kiln_get_counters().plans;
    for (int row = 1; row < ROWS; row++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_update(&u, KILN_INDEX(row), kiln_add(kiln_slice(u, KILN_INDEX(row - 1)), 2));
        kiln_scope_close(scope);
    }
    assert_int_equal(kiln_eval(u), KILN_OK);
    assert_in_range(kiln_get_counters().plans - before, 1, 3);
    WANT_VALUES(kiln_slice(u, KILN_INDEX(ROWS - 1, 3)), KILN_I32, KILN_SCALAR, 2 * ROWS - 1);
}

TEST_PROGRAM(TEST(a_sweep_over_rows_repeats_its_plan), TEST(an_update_from_another_part_is_one_launch),
             TEST(row_updates_need_no_scope_for_each_step), TEST(a_scope_frees_all_that_was_not_kept),
             TEST(a_failed_assignment_is_reported_and_loses_nothing), TEST(a_time_loop_is_flat),
             TEST(a_loop_that_reads_a_residual_is_flat), TEST(r9_a_loop_that_never_evaluates),
             TEST(r9_without_variables), TEST(reading_one_element_stores_nothing_on_a_guess),
             TEST(a_list_of_sums_does_not_keep_their_data),
             TEST(a_loop_of_retained_handles_repeats_its_plans), TEST(a_loop_is_not_failed_by_a_bystander),
             TEST(a_loop_does_not_store_its_named_temporaries), TEST(an_unseen_input_is_overwritten),
             TEST(a_long_formula_over_a_huge_range_is_not_stored),
             TEST(a_held_input_survives_two_threads_that_compute_from_it),
             TEST(threads_that_come_and_go_leave_our_sums_alone),
             TEST(borrowed_memory_is_not_read_by_unrelated_calls))
