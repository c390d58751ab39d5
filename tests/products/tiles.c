/* The cuts of plugins/common/tiles.c, on machines of many cores and with both kinds of OpenBLAS kernels.
 * Plain loops stand in for the library. The values are small integers, so every result is exact. */
#include "common/tiles.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>

enum { MARGIN = 3 };

static int64_t cores;
static bool reads_in_place;
static double multiplications;

int64_t kiln_openblas_cores(void)
{
    return cores;
}

bool kiln_openblas_reads_in_place(kiln_dtype dtype)
{
    return reads_in_place && dtype == KILN_F64;
}

void kiln_openblas_run(kiln_group_runner *run, int64_t groups, kiln_group_work *work, const void *context)
{
    assert_null(run);
    while (groups-- > 0)
        work(context, groups, 0);
}

static inline double *at(const kiln_matrices *m, int64_t row, int64_t column)
{
    return (double *)m->memory + m->offset +
           (m->transposed ? column * m->pitch + row : row * m->pitch + column);
}

static double inner_product(const kiln_gemm_job *job, int64_t row, int64_t column)
{
    double sum = 0;
    for (int64_t k = 0; k < job->depth; k++)
        sum += *at(&job->a, row, k) * *at(&job->b, k, column);
    return sum;
}

void kiln_openblas_multiply(const kiln_gemm_job *job, bool accumulate)
{
    assert_true(job->rows > 0 && job->columns > 0 && job->depth > 0 && !job->result.transposed);
    assert_true(job->a.pitch >= (job->a.transposed ? job->rows : job->depth));
    assert_true(job->b.pitch >= (job->b.transposed ? job->depth : job->columns));
    double work = (double)(job->rows * job->columns * job->depth);
    assert_true(!reads_in_place || work <= KILN_OPENBLAS_UNPACKED_WORK);
    multiplications += work;
    for (int64_t i = 0; i < job->rows; i++)
        for (int64_t j = 0; j < job->columns; j++)
            *at(&job->result, i, j) = inner_product(job, i, j) + (accumulate ? *at(&job->result, i, j) : 0);
}

void kiln_openblas_copy(const kiln_gemm_job *job, const kiln_matrices *to, const kiln_matrices *from,
                        int64_t rows, int64_t columns)
{
    assert_true(job->dtype == KILN_F64 && !to->transposed && to->pitch >= columns);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            *at(to, i, j) = *at(from, i, j);
}

/* With gaps between the rows. The operands hold numbers, and the result NaN. */
static kiln_matrices matrices(int64_t batches, int64_t rows, int64_t columns, bool transposed, bool numbers)
{
    kiln_matrices m = {
        .offset = MARGIN, .pitch = (transposed ? rows : columns) + MARGIN, .transposed = transposed};
    m.batch_stride = m.pitch * (transposed ? columns : rows);
    int64_t count = MARGIN + batches * m.batch_stride;
    double *values = m.memory = test_malloc((size_t)count * sizeof(double));
    for (int64_t i = 0; i < count; i++)
        values[i] = numbers ? (double)(((uint64_t)i * 2654435761U >> 13) % 7) - 3 : NAN;
    return m;
}

static void check(kiln_gemm_job job)
{
    job.dtype = KILN_F64;
    job.element_bytes = sizeof(double);
    job.result = matrices(job.batches, job.rows, job.columns, false, false);
    multiplications = 0;
    assert_true(kiln_multiply_tiles(&job, 1 << 16, NULL));
    for (int64_t batch = 0; batch < job.batches; batch++) {
        for (int64_t i = 0; i < job.rows; i++)
            for (int64_t j = -MARGIN; j < job.columns; j++)
                if (j < 0 ? !isnan(*at(&job.result, i, j))
                          : *at(&job.result, i, j) != inner_product(&job, i, j))
                    fail_msg("element (%ld, %ld) of matrix %ld, with %ld cores", i, j, batch, cores);
        job.a.offset += job.a.batch_stride;
        job.b.offset += job.b.batch_stride;
        job.result.offset += job.result.batch_stride;
    }
    test_free(job.result.memory);
}

static void every_element_is_computed_once(void **state)
{
    (void)state;
    static const int64_t sizes[][4] = {{1, 131, 197, 67}, {1, 600, 35, 515}, {1, 19, 600, 530},
                                       {1, 7, 9, 70001},  {3, 130, 150, 61}, {1, 41, 40, 5003},
                                       {1, 700, 1, 601}};
    for (int form = 0; form < 8; form++)
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            kiln_gemm_job job = {
                .batches = sizes[i][0], .rows = sizes[i][1], .columns = sizes[i][2], .depth = sizes[i][3]};
            job.a = matrices(job.batches, job.rows, job.depth, form & 1, true);
            job.b = matrices(job.batches, job.depth, job.columns, form & 2, true);
            reads_in_place = form < 4;
            cores = reads_in_place ? 1 + (int64_t)(i / 3) : (const int64_t[]){2, 3, 12, 64}[form - 4];
            check(job);
            assert_true(multiplications == (double)(job.batches * job.rows * job.columns * job.depth));
            test_free(job.a.memory);
            test_free(job.b.memory);
        }
}

static void a_matrix_times_its_transpose_costs_little_over_half(void **state)
{
    (void)state;
    enum { SIDE = 790, DEPTH = 19 };
    for (int form = 0; form < 4; form++) {
        kiln_gemm_job job = {.batches = 1, .rows = SIDE, .columns = SIDE, .depth = DEPTH};
        job.a = job.b = matrices(1, SIDE, DEPTH, form & 1, true);
        job.b.transposed = !job.a.transposed;
        reads_in_place = form & 2;
        cores = 2;
        check(job);
        assert_true(multiplications < 0.6 * SIDE * SIDE * DEPTH);
        job.b.offset--; /* the same memory, but another matrix */
        check(job);
        test_free(job.a.memory);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_element_is_computed_once),
                                       cmocka_unit_test(a_matrix_times_its_transpose_costs_little_over_half)};
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
