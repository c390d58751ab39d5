/* kiln-sweep: times one public operation at a time, for bench/sweep.py. It first lists the operations, and
 * then answers a line for each request:
 *
 *     load FOLDER               takes x.npy, y.npy and at.npy as the inputs
 *     view LAYOUT               sees them as contiguous, strided, reversed or transposed
 *     time API NAME AXIS S CPU  samples for S seconds; an AXIS of -1 is all of them, and CPU is 1 for CPU
 * time */
#include "arrayfire/twin.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int axis;

/* The words of sweep.def. In libaf's expressions `job` is the twin. */
#define X (job->in[0])
#define Y (job->in[1])
#define AT (job->in[2])

#define AXES (axis < 0 ? KILN_ALL : KILN_AXIS(axis))
#define TYPE kiln_dtype_of(X)
#define SHAPE kiln_shape_of(X)
#define ROW(x) kiln_slice(x, KILN_INDEX(0))
#define SORTED(x) kiln_sort(ROW(x), 0, KILN_ASCENDING)
#define SMALL(rows, columns) kiln_slice(Y, KILN_INDEX(KILN_UNTIL(rows), KILN_UNTIL(columns)))
#define AS_BATCH(x) kiln_expand_dims(kiln_expand_dims(x, 0), 0)
#define TAPS kiln_flatten(SMALL(1, 9))

static void *const NONE = NULL;
#define af_NONE(result, ...) ((void)job, AF_SUCCESS)
#define DIM (axis == 0)
#define DIMS 2, ((dim_t[]){length(X, 0), length(X, 1)})
#define ALONG(x) (axis < 0 ? AF(flat, x) : (x))
#define COLUMN(x) part(x, af_span, (af_seq){0, 0, 1})
#define CORNER(rows, columns) part(Y, (af_seq){0, (rows)-1, 1}, (af_seq){0, (columns)-1, 1})
#define FLOATS(expression) (is_integer(X) ? NONE : (expression))

/* One of the two results of a call. */
#define RESULT(which, function, ...)                                                                         \
    __extension__({                                                                                          \
        af_array both_[2] = {NULL};                                                                          \
        must(af_##function(&both_[0], &both_[1], __VA_ARGS__));                                              \
        finished(both_[!(which)]);                                                                           \
        finished(both_[which]);                                                                              \
    })
#define FIRST(...) RESULT(0, __VA_ARGS__)
#define SECOND(...) RESULT(1, __VA_ARGS__)

static kiln_array *counts_of_unique(const kiln_array *x)
{
    kiln_array *counts = NULL;
    return kiln_unique_all(x, NULL, NULL, &counts) ? counts : NULL;
}

static kiln_array *singular_values(const kiln_array *x)
{
    kiln_array *values = NULL;
    return kiln_svd(x, KILN_THIN, NULL, &values, NULL) == KILN_OK ? values : NULL;
}

static kiln_array *solved_by_lu(const kiln_array *a, const kiln_array *b)
{
    kiln_array *pivots = NULL, *factors = kiln_lu_factor(a, &pivots);
    return kiln_lu_solve(factors, pivots, b);
}

static bool is_integer(af_array x)
{
    bool integer = false;
    must(af_is_integer(&integer, x));
    return integer;
}

static af_array plus_one(af_array x)
{
    return x ? BY(add, x, 1) : NONE;
}

/* A constant or a tile need take no memory, even when evaluated, and NumPy's must. */
static af_array stored(af_array x)
{
    return BY(mul, x, 1);
}

static af_array cholesky_of(af_array x)
{
    int failing_minor = 0;
    return AF(cholesky, &failing_minor, x, true);
}

#define OPERATION(name, kind, types, native, numpy, libaf)                                                   \
    static void build_##name(job *job)                                                                       \
    {                                                                                                        \
        job->out[0] = native;                                                                                \
    }                                                                                                        \
    static void twin_of_##name(operands *job)                                                                \
    {                                                                                                        \
        job->out[0] = libaf;                                                                                 \
    }
#include "sweep.def"
#undef OPERATION

static const struct operation {
    workload workload;
    const char *types;
    formula *twin;
} operations[] = {
#define OPERATION(id, kind, types, native, numpy, libaf)                                                     \
    {{.name = #id, .group = #kind, .formula = (numpy), .build = build_##id}, #types, twin_of_##id},
#include "sweep.def"
};
enum { OPERATION_COUNT = sizeof operations / sizeof *operations, INPUTS = 3 };

static const foreign_api through_libaf = {.evaluate = twin_evaluate, .fetch = twin_fetch};
static operands *twin;

static kiln_status load(kiln_array **files, const char *folder)
{
    static const char *const names[INPUTS] = {"x", "y", "at"};
    kiln_status status = KILN_OK;
    for (int i = 0; i < INPUTS && status == KILN_OK; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%s.npy", folder, names[i]);
        status = kiln_assign(&files[i], kiln_load_npy(path));
    }
    return status;
}

static kiln_status view(job *timed, kiln_array *const *files, const char *layout)
{
    bool transposed = strcmp(layout, "transposed") == 0;
    int64_t step = strcmp(layout, "strided") == 0 ? 2 : strcmp(layout, "reversed") == 0 ? -1 : 1;
    kiln_index columns = KILN_INDEX(KILN_WHOLE, KILN_STEP(KILN_OPEN, KILN_OPEN, step));
    af_seq rows = step < 0 ? (af_seq){-1, 0, -1} : (af_seq){0, -1, (double)step};
    twin = twin_adopt(&(job){.dtype = kiln_dtype_of(files[0]), .in = {files[0], files[1], files[2]}});
    kiln_status status = KILN_OK;
    for (int i = 0; i < INPUTS && status == KILN_OK; i++) {
        status =
            kiln_assign(&timed->in[i], transposed ? kiln_transpose(files[i]) : kiln_slice(files[i], columns));
        carry(&twin->in[i],
              transposed ? AF(transpose, twin->in[i], false) : part(twin->in[i], rows, af_span));
    }
    collect(0);
    return status;
}

static const struct operation *find_operation(const char *name)
{
    for (int i = 0; i < OPERATION_COUNT; i++)
        if (strcmp(operations[i].workload.name, name) == 0)
            return &operations[i];
    return NULL;
}

static bool libaf_has(const struct operation *operation)
{
    twin_use(operation->twin);
    operation->twin(twin);
    bool has = twin->out[0];
    collect(0);
    return has;
}

/* Prints the time, and the result's size and sum of magnitudes; or nothing, if the API lacks the operation.
 */
static kiln_status measure(job *job, char *request)
{
    const char *api = strsep(&request, " "), *name = strsep(&request, " ");
    const struct operation *operation = request && twin ? find_operation(name) : NULL;
    if (!operation)
        return KILN_ERROR_ARGUMENT;
    job->workload = &operation->workload;
    job->api = strcmp(api, "libaf") == 0 ? &through_libaf : NULL;
    axis = (int)strtol(request, &request, 10);
    double seconds = strtod(request, &request), magnitude = 0;
    job->cpu_time = strtol(request, NULL, 10) != 0;
    if (job->api && !libaf_has(operation))
        return KILN_OK;
    timing timing;
    kiln_status status = job_time(job, seconds, &timing);
    if (status != KILN_OK)
        return status;
    job->workload->build(job);
    if (job->api)
        job->api->fetch(job);
    kiln_eval(job->out[0]);
    kiln_array *wide = kiln_cast(kiln_abs(kiln_flatten(job->out[0])), KILN_F64);
    status = kiln_item(kiln_sum(wide, KILN_ALL), &magnitude);
    if (status == KILN_OK)
        printf("%g %" PRId64 " %.17g", timing.median, kiln_size(wide), magnitude);
    return status;
}

int main(void)
{
    for (const struct operation *each = operations; each < operations + OPERATION_COUNT; each++)
        printf("%s %s %s %s\n", each->workload.name, each->workload.group, each->types,
               each->workload.formula);
    char line[4000];
    kiln_array *files[INPUTS] = {NULL};
    job job = {0};
    kiln_scope *variables = kiln_scope_open();
    while (puts("") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        kiln_scope *scope = kiln_scope_open();
        kiln_status status = strncmp(line, "load ", 5) == 0   ? load(files, line + 5)
                             : strncmp(line, "view ", 5) == 0 ? view(&job, files, line + 5)
                             : strncmp(line, "time ", 5) == 0 ? measure(&job, line + 5)
                                                              : KILN_ERROR_ARGUMENT;
        if (status != KILN_OK)
            printf("error in '%s': %s", line, kiln_error());
        kiln_scope_close(scope);
    }
    twin_drop();
    kiln_scope_close(variables);
    return 0;
}
