/* A stand-in for cuFFT on the simulated driver: transforms by the definition. It takes every liberty that the
 * real one's manual allows: a real inverse spoils its input, and gives nonsense unless that is symmetric.
 * SIMULATED_FAULT may name cufftCreate or cufftExec. */
#include "simulator.h"

#include "cuda/cufft.h"

#include <complex.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* More than the cache and the tests' threads hold, so that a plan which is never destroyed shows. */
enum { MOST_PLANS = 32, SCRATCH_BYTES = 300, INVALID_PLAN = 1, INVALID_VALUE = 4, INTERNAL_ERROR = 5 };

KILN_CUDA_FUNCTIONS(SIMULATED_DECLARATION)
KILN_CUFFT_FUNCTIONS(SIMULATED_DECLARATION)

static struct plan {
    atomic_bool taken;
    bool allocates;
    int rank;
    unsigned type;
    long long lengths[3], batches;
    kiln_cuda_context context;
    kiln_cuda_stream stream;
    void *scratch;
} plans[MOST_PLANS];

kiln_cufft_result cufftCreate(kiln_cufft_plan *plan)
{
    kiln_cufft_result error = simulated_fault("cufftCreate");
    for (*plan = 0; !error && *plan < MOST_PLANS; ++*plan)
        if (!atomic_exchange(&plans[*plan].taken, true)) {
            plans[*plan].allocates = true;
            plans[*plan].stream = NULL;
            plans[*plan].scratch = NULL;
            return cuCtxGetCurrent(&plans[*plan].context);
        }
    return error ? error : simulated_complaint(KILN_CUFFT_ALLOC_FAILED, "too many plans are alive");
}

kiln_cufft_result cufftDestroy(kiln_cufft_plan plan)
{
    plans[plan].taken = false;
    return 0;
}

kiln_cufft_result cufftSetAutoAllocation(kiln_cufft_plan plan, int allocate)
{
    plans[plan].allocates = allocate;
    return 0;
}

kiln_cufft_result cufftSetStream(kiln_cufft_plan plan, kiln_cuda_stream stream)
{
    plans[plan].stream = stream;
    return 0;
}

kiln_cufft_result cufftSetWorkArea(kiln_cufft_plan plan, void *scratch)
{
    plans[plan].scratch = scratch;
    return 0;
}

kiln_cufft_result cufftMakePlanMany64(kiln_cufft_plan plan, int rank, long long *lengths,
                                      long long *input_sizes, long long input_stride,
                                      long long input_distance, long long *output_sizes,
                                      long long output_stride, long long output_distance, unsigned type,
                                      long long batches, size_t *scratch_bytes)
{
    if (rank < 1 || rank > 3 || batches < 1 || input_sizes || output_sizes || input_stride != 1 ||
        output_stride != 1 || input_distance < 1 || output_distance < 1 || plans[plan].allocates ||
        !plans[plan].context)
        return simulated_complaint(INVALID_VALUE, "a plan has a bad rank, layout or context");
    if (simulated_room())
        return INTERNAL_ERROR; /* as the real one often answers, in place of ALLOC_FAILED */
    plans[plan].rank = rank;
    plans[plan].type = type;
    plans[plan].batches = batches;
    memcpy(plans[plan].lengths, lengths, (size_t)rank * sizeof *lengths);
    *scratch_bytes = SCRATCH_BYTES;
    return 0;
}

static double part(const struct plan *plan, const void *data, long long at)
{
    return plan->type < KILN_CUFFT_Z2Z ? ((const float *)data)[at] : ((const double *)data)[at];
}

static void set_part(const struct plan *plan, void *data, long long at, double value)
{
    if (plan->type < KILN_CUFFT_Z2Z)
        ((float *)data)[at] = (float)value;
    else
        ((double *)data)[at] = value;
}

/* The row of the negated frequencies. */
static long long opposite_row(const struct plan *plan, long long row)
{
    long long opposite = 0, step = 1;
    for (int axis = plan->rank - 2; axis >= 0; axis--) {
        long long n = plan->lengths[axis];
        opposite += (n - row % n) % n * step;
        row /= n;
        step *= n;
    }
    return opposite + row * step;
}

static void transform_axis(double complex *data, long long count, long long length, long long inner,
                           int direction)
{
    double complex *line = calloc(2 * (size_t)length, sizeof *line), *root = line + length;
    for (long long k = 0; k < length; k++)
        root[k] = cexp(direction * 2 * M_PI * I * (double)k / (double)length);
    for (long long at = 0; at < count / length; at++) {
        double complex *start = data + at / inner * inner * length + at % inner;
        for (long long k = 0; k < length; k++) {
            line[k] = 0;
            for (long long j = 0; j < length; j++)
                line[k] += start[j * inner] * root[j * k % length];
        }
        for (long long k = 0; k < length; k++)
            start[k * inner] = line[k];
    }
    free(line);
}

static kiln_cufft_result execute(kiln_cufft_plan number, unsigned type, void *input, void *output,
                                 int direction)
{
    const struct plan *plan = &plans[number];
    kiln_cuda_context current = NULL;
    cuCtxGetCurrent(&current);
    if (!plan->taken || plan->type != type || current != plan->context || !plan->stream || !plan->scratch ||
        cuStreamSynchronize(plan->stream))
        return simulated_complaint(INVALID_PLAN, "a transform has a bad plan, context, stream or work area");
    kiln_cufft_result error = simulated_fault("cufftExec");
    if (error)
        return error == SIMULATED_WRONG ? 0 : error;
    memset(plan->scratch, 0xff, SCRATCH_BYTES);
    bool from_real = (type & 0xf) == (KILN_CUFFT_R2C & 0xf), to_real = (type & 0xf) == (KILN_CUFFT_C2R & 0xf);
    long long count = plan->batches, n = plan->lengths[plan->rank - 1],
              kept = from_real || to_real ? n / 2 + 1 : n;
    for (int axis = 0; axis < plan->rank; axis++)
        count *= plan->lengths[axis];
    double complex *data = calloc((size_t)count, sizeof *data);
    for (long long at = 0; at < count; at++) {
        long long k = at % n, from = k < kept ? at / n * kept + k : opposite_row(plan, at / n) * kept + n - k;
        data[at] = from_real ? part(plan, input, at)
                             : __builtin_complex(part(plan, input, 2 * from),
                                                 (k < kept ? 1 : -1) * part(plan, input, 2 * from + 1));
    }
    for (long long axis = plan->rank - 1, inner = 1; axis >= 0; inner *= plan->lengths[axis--])
        transform_axis(data, count, plan->lengths[axis], inner, direction);
    for (long long at = 0; at < count; at++) {
        long long to = at / n * kept + at % n;
        if (to_real)
            set_part(plan, output, at, creal(data[at]) + cimag(data[at]));
        for (int i = 0; i < 2 && at % n < kept; i++)
            set_part(plan, to_real ? input : output, 2 * to + i, i ? cimag(data[at]) : creal(data[at]));
    }
    free(data);
    return 0;
}

#define DEFINE_COMPLEX(kind)                                                                                 \
    kiln_cufft_result cufftExec##kind(kiln_cufft_plan plan, void *input, void *output, int direction)        \
    {                                                                                                        \
        return execute(plan, KILN_CUFFT_##kind, input, output, direction);                                   \
    }
#define DEFINE_REAL(kind, direction)                                                                         \
    kiln_cufft_result cufftExec##kind(kiln_cufft_plan plan, void *input, void *output)                       \
    {                                                                                                        \
        return execute(plan, KILN_CUFFT_##kind, input, output, direction);                                   \
    }
DEFINE_COMPLEX(C2C)
DEFINE_COMPLEX(Z2Z)
DEFINE_REAL(R2C, KILN_CUFFT_FORWARD)
DEFINE_REAL(D2Z, KILN_CUFFT_FORWARD)
DEFINE_REAL(C2R, KILN_CUFFT_INVERSE)
DEFINE_REAL(Z2D, KILN_CUFFT_INVERSE)
