/* Carries a job's inputs to libaf and its results back, through the host. */
#include "twin.h"

#include <stdlib.h>

static const af_dtype af_types[] = {
    [KILN_BOOL] = b8, [KILN_I8] = s8,   [KILN_I16] = s16, [KILN_I32] = s32, [KILN_I64] = s64,
    [KILN_U8] = u8,   [KILN_U16] = u16, [KILN_U32] = u32, [KILN_U64] = u64, [KILN_F16] = f16,
    [KILN_F32] = f32, [KILN_F64] = f64, [KILN_C64] = c32, [KILN_C128] = c64};

static operands twin;
static formula *twin_formula;

static af_array imported(const kiln_array *x)
{
    size_t bytes = (size_t)kiln_size(x) * kiln_dtype_size(kiln_dtype_of(x));
    dim_t dims[] = {kiln_length(x, -1), kiln_rank(x) > 1 ? kiln_length(x, 0) : 1};
    void *data = malloc(bytes);
    af_array result = NULL;
    must(kiln_to_host(x, data, bytes) == KILN_OK ? AF_SUCCESS : AF_ERR_NO_MEM);
    must(af_create_array(&result, data, 2, dims, af_types[kiln_dtype_of(x)]));
    free(data);
    return result;
}

static kiln_array *exported(af_array x, const kiln_array *like)
{
    kiln_dtype dtype = kiln_dtype_of(like);
    dim_t count = 0;
    must(af_get_elements(&count, x));
    void *data = malloc((size_t)count * kiln_dtype_size(dtype) + 1);
    must(af_get_data_ptr(data, AF(cast, x, af_types[dtype])));
    kiln_array *result = kiln_reshape(kiln_from_host(data, dtype, KILN_SHAPE(count)), kiln_shape_of(like));
    free(data);
    return result;
}

void twin_use(formula *formula)
{
    twin_formula = formula;
}

operands *twin_adopt(const job *job)
{
    twin_drop();
    twin = (operands){.type = af_types[job->dtype], .draws = job->draws};
    for (int i = 0; i < MOST_INPUTS && job->in[i]; i++)
        twin.in[i] = imported(job->in[i]);
    return &twin;
}

static void compute(const job *job)
{
    int count = 0;
    double number = 0;
    twin_formula(&twin);
    while (count < MOST_OUTPUTS && twin.out[count])
        count++;
    if (job->workload->read_back) {
        must(af_get_scalar(&number, twin.out[0]));
        return;
    }
    must(af_eval_multiple(count, twin.out));
    must(af_sync(-1));
}

void twin_evaluate(job *job)
{
    compute(job);
    collect(0);
}

void twin_fetch(job *job)
{
    compute(job);
    for (int i = 0; i < MOST_OUTPUTS && job->out[i]; i++)
        job->out[i] = exported(twin.out[i], job->out[i]);
    collect(0);
}

void twin_drop(void)
{
    for (int i = 0; i < MOST_INPUTS; i++)
        af_release_array(twin.in[i]);
    twin = (operands){0};
}
