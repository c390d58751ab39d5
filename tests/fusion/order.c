/* The order of results in memory. The strides expected are those that NumPy gives the same expressions. */
#include "../harness/harness.h"

enum { A = 3, B = 37, C = 50, COUNT = A * B * C };

/* Of shape (A, B, C), with each element its own row-major position, lying in memory in the order of `axes`.
 */
static kiln_array *positions_lying(int slowest, int middle, int fastest)
{
    int back[3];
    back[slowest] = 0;
    back[middle] = 1;
    back[fastest] = 2;
    kiln_array *all = kiln_iota(KILN_I32, KILN_SHAPE(A, B, C));
    kiln_array *stored = kiln_contiguous(kiln_permute(all, KILN_AXES(slowest, middle, fastest)));
    return kiln_permute(stored, KILN_AXES(back[0], back[1], back[2]));
}

static void want_strides(const kiln_array *array, int64_t a, int64_t b, int64_t c)
{
    kiln_memory memory;
    assert_int_equal(kiln_eval(array), KILN_OK);
    assert_int_equal(kiln_get_memory(array, &memory), KILN_OK);
    assert_memory_equal(memory.stride, ((int64_t[]){a, b, c}), 3 * sizeof(int64_t));
}

static void want_multiples(const char *label, const kiln_array *array, kiln_dtype dtype, test_number factor)
{
    test_number *values = harness_allocate(COUNT, sizeof *values);
    for (int i = 0; i < COUNT; i++)
        values[i] = factor * i;
    WANT(label, array, dtype, KILN_SHAPE(A, B, C), values);
}

static void a_result_follows_operands_that_agree(void)
{
    kiln_array *columns = positions_lying(2, 1, 0), *mixed = positions_lying(1, 2, 0);
    kiln_array *line = kiln_contiguous(kiln_full(2, KILN_I32, KILN_SHAPE(C)));
    kiln_array *sum = kiln_add(columns, kiln_mul(columns, line)), *wide = kiln_cast(mixed, KILN_C64);
    want_strides(sum, 1, A, (int64_t)A * B);
    want_strides(wide, 1, (int64_t)A * C, A);
    want_multiples(HERE, sum, KILN_I32, 3);
    want_multiples(HERE, wide, KILN_C64, 1);
    want_multiples(HERE, kiln_reshape(kiln_mul(kiln_flatten(sum), 2), KILN_SHAPE(A, B, C)), KILN_I32, 6);
}

static void operands_that_differ_give_rows(void)
{
    kiln_array *sum = kiln_add(positions_lying(2, 1, 0), positions_lying(0, 1, 2));
    want_strides(sum, (int64_t)B * C, C, 1);
    want_multiples(HERE, sum, KILN_I32, 2);
}

static void a_transpose_of_lazy_work_moves_nothing(void)
{
    kiln_array *stored = kiln_transpose(positions_lying(2, 1, 0));
    kiln_array *turned = kiln_transpose(kiln_mul(stored, 5));
    want_strides(turned, 1, A, (int64_t)A * B);
    want_multiples(HERE, turned, KILN_I32, 5);
}

static void asking_for_rows_takes_one_pass(void)
{
    kiln_array *doubled = kiln_mul(positions_lying(2, 1, 0), 2);
    uint64_t before = kiln_get_counters().bytes_stored, launched = kiln_get_counters().evaluations;
    want_strides(kiln_contiguous(doubled), (int64_t)B * C, C, 1);
    assert_int_equal(kiln_get_counters().bytes_stored - before, COUNT * sizeof(int32_t));
    assert_int_equal(kiln_get_counters().evaluations - launched, 1);
}

static void such_a_result_can_be_updated(void)
{
    kiln_array *columns = positions_lying(2, 1, 0), *u = NULL;
    kiln_assign(&u, kiln_mul(columns, 2));
    want_strides(u, 1, A, (int64_t)A * B);
    for (int a = 0; a < A; a++)
        kiln_update(&u, KILN_INDEX(a), kiln_mul(kiln_slice(u, KILN_INDEX(a)), 2));
    want_multiples(HERE, u, KILN_I32, 4);
}

/* Two passes down strided columns would miss the cache at every step. */
static void passes_share_a_kernel_only_along_memory(void)
{
    enum { ROWS = 600, COLUMNS = 700 };
    kiln_array *x = kiln_transpose(kiln_contiguous(kiln_iota(KILN_I32, KILN_SHAPE(COLUMNS, ROWS))));
    for (int axis = 0; axis < 2; axis++) {
        kiln_array *raised = kiln_sub(x, kiln_min(x, KILN_KEEP(KILN_AXIS(axis))));
        uint64_t before = kiln_get_counters().launches;
        assert_int_equal(kiln_eval(raised), KILN_OK);
        assert_int_equal(kiln_get_counters().launches - before == 1, axis == 0);
        test_number *values = harness_allocate((size_t)ROWS * COLUMNS, sizeof *values);
        for (int i = 0; i < ROWS * COLUMNS; i++)
            values[i] = axis == 0 ? i / COLUMNS : i % COLUMNS * ROWS;
        WANT(HERE, raised, KILN_I32, KILN_SHAPE(ROWS, COLUMNS), values);
    }
}

TEST_PROGRAM(TEST(passes_share_a_kernel_only_along_memory), TEST(a_result_follows_operands_that_agree),
             TEST(operands_that_differ_give_rows), TEST(a_transpose_of_lazy_work_moves_nothing),
             TEST(asking_for_rows_takes_one_pass), TEST(such_a_result_can_be_updated))
