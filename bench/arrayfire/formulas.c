/* The formulas of workloads.c and fields.c, through libaf. */
#include "formulas.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

static const double RATE = 0.02, VOLATILITY = 0.3, SOFTENING = 0.01;
static const double TIME_STEP = 0.005, DAMPING = 0.1, DIAGONAL = 2.05, EARTH_DIAMETER = 12742;
enum {
    ROW_STEPS = 32,
    SWINGS = 2000,
    ITERATIONS = 100,
    GENERATIONS = 8,
    ORBIT = 24,
    CLIENTS = 4,
    REQUESTS = 250
};

static void chain(operands *job)
{
    af_array a = job->in[0], b = job->in[1], c = job->in[2];
    job->out[0] = OP(add, OP(mul, BY(mul, a, 1.5), b), BY(div, OP(sub, c, a), 4));
}

static void distance(operands *job)
{
    job->out[0] = AF(sum_all_array, squared(OP(sub, job->in[0], job->in[1])));
}

static af_array normal_cdf(af_array x)
{
    return BY(add, BY(mul, AF(erf, BY(mul, x, M_SQRT1_2)), 0.5), 0.5);
}

static void black_scholes(operands *job)
{
    af_array spot = job->in[0], strike = job->in[1], years = job->in[2];
    af_array spread = BY(mul, AF(sqrt, years), VOLATILITY),
             drift = BY(mul, years, RATE + VOLATILITY * VOLATILITY / 2);
    af_array d1 = OP(div, OP(add, AF(log, OP(div, spot, strike)), drift), spread);
    af_array discounted = OP(mul, strike, AF(exp, BY(mul, years, -RATE)));
    job->out[0] =
        OP(sub, OP(mul, spot, normal_cdf(d1)), OP(mul, discounted, normal_cdf(OP(sub, d1, spread))));
    job->out[1] = OP(add, OP(sub, job->out[0], spot), discounted);
}

static void softmax(operands *job)
{
    af_array x = job->in[0], e = AF(exp, OP(sub, x, stretched(AF(max, x, 0), x)));
    job->out[0] = OP(div, e, stretched(AF(sum, e, 0), x));
}

static void standardize(operands *job)
{
    af_array x = job->in[0];
    job->out[0] = OP(div, OP(sub, x, stretched(AF(mean, x, 1), x)), stretched(AF(stdev, x, 1), x));
}

static void nearest(operands *job)
{
    af_array points = AF(tile, AF(reorder, job->in[0], 0, 2, 1, 3), 1, (unsigned)length(job->in[1], 1), 1, 1);
    af_array distances = AF(sum, squared(OP(sub, points, stretched(job->in[1], points))), 0), which = NULL;
    AF(imin, &which, distances, 1);
    job->out[0] = finished(which);
}

/* A square of which each column is `x`, or with `across`, each row. */
static af_array repeated(af_array x, dim_t count, bool across)
{
    return across ? AF(tile, AF(transpose, x, false), (unsigned)count, 1, 1, 1)
                  : AF(tile, x, 1, (unsigned)count, 1, 1);
}

static void nbody(operands *job)
{
    dim_t count = length(job->in[0], 0);
    af_array d[3];
    for (int axis = 0; axis < 3; axis++)
        d[axis] = OP(sub, repeated(job->in[axis], count, false), repeated(job->in[axis], count, true));
    af_array square = BY(add, OP(add, OP(add, squared(d[0]), squared(d[1])), squared(d[2])), SOFTENING);
    af_array pull = OP(div, stretched(job->in[3], square), OP(mul, square, AF(sqrt, square)));
    for (int axis = 0; axis < 3; axis++)
        job->out[axis] = AF(sum, OP(mul, d[axis], pull), 0);
}

static void stencil(operands *job)
{
    const af_seq inner = {1, -2, 1}, before = {0, -3, 1}, after = {2, -1, 1};
    af_array u = job->in[0], centre = part(u, inner, inner);
    af_array sum = OP(add, OP(add, part(u, inner, before), part(u, inner, after)), part(u, before, inner));
    job->out[0] =
        OP(add, centre, BY(mul, OP(sub, OP(add, sum, part(u, after, inner)), BY(mul, centre, 4)), 0.1));
}

static void symmetrize(operands *job)
{
    job->out[0] = OP(add, job->in[0], AF(transpose, job->in[0], false));
}

static void monte_carlo(operands *job)
{
    af_array x = AF(randu, 1, &job->draws, job->type), y = AF(randu, 1, &job->draws, job->type);
    job->out[0] = AF(count_all_array, BY(lt, OP(add, squared(x), squared(y)), 1));
}

static void cumsum(operands *job)
{
    job->out[0] = AF(accum, job->in[0], 0);
}

static void sort(operands *job)
{
    job->out[0] = AF(sort, job->in[0], 0, true);
}

static void filter(operands *job)
{
    job->out[0] = AF(index_gen, job->in[0], 1, &(af_index_t){.idx.arr = AF(where, BY(gt, job->in[0], 0.5))});
}

static void dense(operands *job)
{
    af_array product = AF(matmul, job->in[1], job->in[0], AF_MAT_NONE, AF_MAT_NONE);
    job->out[0] = AF(tanh, OP(add, product, stretched(job->in[2], product)));
}

static void blur(operands *job)
{
    job->out[0] = AF(convolve2, job->in[0], job->in[1], AF_CONV_DEFAULT, AF_CONV_AUTO);
}

static void spectrum(operands *job)
{
    af_array x = job->in[0];
    job->out[0] = AF(abs, length(x, 1) > 1 ? AF(fft2_r2c, x, 1, 0, 0) : AF(fft_r2c, x, 1, 0));
}

static void solve(operands *job)
{
    dim_t size = length(job->in[0], 0);
    af_array diagonal = BY(mul, AF(identity, 2, ((dim_t[]){size, size}), job->type), (double)size);
    job->out[0] = AF(solve, OP(add, AF(transpose, job->in[0], false), diagonal), job->in[1], AF_MAT_NONE);
}

static void median(operands *job)
{
    job->out[0] = AF(median, job->in[0], 0);
}

static void weighted_variance(operands *job)
{
    job->out[0] = AF(var_weighted, job->in[0], job->in[1], 0);
}

static void gather(operands *job)
{
    job->out[0] = AF(lookup, job->in[0], job->in[1], 0);
}

/* ArrayFire has no scatter that adds, so its users sort. */
static void scatter_add(operands *job)
{
    af_array values = NULL, sums = NULL, keys = AF(sort_by_key, &values, job->in[1], job->in[2], 0, true);
    af_index_t places = {.idx.arr = AF(sum_by_key, &sums, keys, finished(values), 0)};
    job->out[0] = AF(assign_gen, job->in[0], 1, &places,
                     OP(add, AF(index_gen, job->in[0], 1, &places), finished(sums)));
}

static void row_updates(operands *job)
{
    for (int row = 1; row <= ROW_STEPS; row++) {
        af_array above = part(job->in[0], af_span, (af_seq){row - 1, row - 1, 1});
        must(af_assign_seq(&job->in[0], job->in[0], 2, (af_seq[]){af_span, {row, row, 1}},
                           OP(add, BY(mul, above, 0.5), job->in[1])));
        collect(0);
    }
    job->out[0] = job->in[0];
}

static void copy(operands *job)
{
    job->out[0] = AF(abs, job->in[0]);
}

static void pendulums(operands *job)
{
    af_array angle = NULL, speed = NULL;
    carry(&angle, job->in[0]);
    carry(&speed, job->in[1]);
    for (int i = 0; i < SWINGS; i++) {
        carry(&speed, OP(sub, speed, BY(mul, OP(add, AF(sin, angle), BY(mul, speed, DAMPING)), TIME_STEP)));
        carry(&angle, OP(add, angle, BY(mul, speed, TIME_STEP)));
        collect(0);
    }
    job->out[0] = finished(angle);
    job->out[1] = finished(speed);
}

static af_array neighbours(af_array x, int dim)
{
    return OP(add, AF(shift, x, dim == 0, dim == 1, 0, 0), AF(shift, x, -(dim == 0), -(dim == 1), 0, 0));
}

static void conjugate_gradient(operands *job)
{
    af_array x = NULL, residual = NULL, direction = NULL, norm = NULL;
    carry(&x, BY(mul, job->in[0], 0));
    carry(&residual, job->in[0]);
    carry(&direction, residual);
    carry(&norm, AF(sum, squared(residual), 0));
    for (int i = 0; i < ITERATIONS; i++) {
        af_array image = OP(sub, BY(mul, direction, DIAGONAL), neighbours(direction, 0));
        af_array step = stretched(OP(div, norm, AF(sum, OP(mul, direction, image), 0)), x);
        carry(&x, OP(add, x, OP(mul, step, direction)));
        carry(&residual, OP(sub, residual, OP(mul, step, image)));
        af_array next = AF(sum, squared(residual), 0);
        carry(&direction, OP(add, residual, OP(mul, stretched(OP(div, next, norm), x), direction)));
        carry(&norm, next);
        collect(0);
    }
    finished(residual), finished(direction), finished(norm);
    job->out[0] = finished(x);
}

static void life(operands *job)
{
    af_array board = NULL;
    carry(&board, AF(cast, BY(lt, job->in[0], 0.375), u8));
    for (int i = 0; i < GENERATIONS; i++) {
        af_array column = OP(add, board, neighbours(board, 1)),
                 block = OP(add, column, neighbours(column, 0));
        carry(&board, AF(cast, OP(or, BY(eq, block, 3), OP(and, BY(eq, block, 4), BY(eq, board, 1))), u8));
        collect(0);
    }
    job->out[0] = AF(count, finished(board), 0);
}

static void mandelbrot(operands *job)
{
    af_array real = repeated(job->in[0], length(job->in[1], 0), false), z = NULL, age = NULL;
    af_array c = OP(cplx2, real, repeated(job->in[1], length(real, 0), true));
    size_t mark = collector_mark();
    must(af_retain_array(&z, c));
    carry(&age, number(0, real));
    for (int i = 0; i < ORBIT; i++) {
        af_array near = BY(lt, OP(add, squared(AF(real, z)), squared(AF(imag, z))), 4);
        carry(&age, OP(add, age, near));
        carry(&z, AF(select, near, OP(add, squared(z), c), z));
        collect(mark);
    }
    af_release_array(z);
    job->out[0] = finished(age);
}

static af_array half_versine(af_array a, af_array b)
{
    return squared(AF(sin, BY(mul, OP(sub, a, b), 0.5)));
}

static void haversine(operands *job)
{
    dim_t places = length(job->in[0], 0), cities = length(job->in[2], 0);
    af_array cosines =
        OP(mul, repeated(AF(cos, job->in[0]), cities, true), repeated(AF(cos, job->in[2]), places, false));
    af_array up = half_versine(repeated(job->in[0], cities, true), repeated(job->in[2], places, false));
    af_array across = half_versine(repeated(job->in[1], cities, true), repeated(job->in[3], places, false));
    job->out[0] =
        AF(mean, BY(mul, AF(asin, AF(sqrt, OP(add, up, OP(mul, cosines, across)))), EARTH_DIAMETER), 0);
}

static void mixture(operands *job)
{
    af_array x = repeated(job->in[0], length(job->in[1], 0), true), spread = stretched(job->in[2], x);
    af_array score = squared(OP(div, OP(sub, x, stretched(job->in[1], x)), spread));
    af_array density = OP(div, AF(exp, BY(mul, score, -0.5)), spread);
    af_array share = OP(div, density, stretched(AF(sum, density, 0), x));
    job->out[0] = OP(div, AF(sum, OP(mul, share, x), 1), AF(sum, share, 1));
}

static void reflection(operands *job)
{
    af_array ray = job->in[0],
             normal = OP(div, job->in[1], stretched(AF(sqrt, AF(sum, squared(job->in[1]), 0)), ray));
    job->out[0] = OP(sub, ray, OP(mul, stretched(BY(mul, AF(sum, OP(mul, ray, normal), 0), 2), ray), normal));
}

static void max_pool(operands *job)
{
    const af_seq even = {0, -2, 2}, odd = {1, -1, 2};
    af_array x = job->in[0];
    job->out[0] = OP(maxof, OP(maxof, part(x, even, even), part(x, odd, even)),
                     OP(maxof, part(x, even, odd), part(x, odd, odd)));
}

/* ArrayFire's division truncates, which gives the right day only for times that have no sign. */
static void calendar(operands *job)
{
    af_array seconds = AF(cast, job->in[0], u64), hour = BY(div, BY(mod, seconds, 86400), 3600);
    af_array weekday = BY(mod, BY(add, BY(div, seconds, 86400), 3), 7);
    job->out[0] = OP(add, BY(mul, weekday, 24), hour);
}

typedef struct client {
    pthread_t thread;
    const operands *job;
    int first_request;
    double total;
} client;

static void *serve_client(void *argument)
{
    client *self = argument;
    double total = 0;
    for (int i = 0; i < REQUESTS; i++) {
        double score = 0;
        af_array product = OP(mul, self->job->in[0], self->job->in[1]);
        must(af_mean_all(&score, NULL, AF(tanh, BY(add, product, (self->first_request + i) * 1e-3))));
        total += score;
        collect(0);
    }
    self->total = total;
    return NULL;
}

static void requests(operands *job)
{
    client clients[CLIENTS];
    double total = 0;
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = (client){.job = job, .first_request = i * REQUESTS};
        must(pthread_create(&clients[i].thread, NULL, serve_client, &clients[i]) == 0 ? AF_SUCCESS
                                                                                      : AF_ERR_NO_MEM);
    }
    for (int i = 0; i < CLIENTS; i++) {
        pthread_join(clients[i].thread, NULL);
        total += clients[i].total;
    }
    job->out[0] = AF(constant, total, 1, (dim_t[]){1}, job->type);
}

/* The keys of ArrayFire's reductions have 32 bits, so that is how its users hold them. */
void suit_inputs(formula *chosen, operands *job)
{
    if (chosen != scatter_add)
        return;
    carry(&job->in[1], AF(cast, job->in[1], s32));
    collect(0);
    must(af_eval(job->in[1]));
}

formula *find_formula(const char *name)
{
    /* clang-format off */
    static const named_formula formulas[] = {
        NAMED(chain), NAMED(distance), NAMED(black_scholes), NAMED(softmax), NAMED(standardize), NAMED(nearest),
        NAMED(nbody), NAMED(stencil), NAMED(symmetrize), NAMED(monte_carlo), NAMED(cumsum), NAMED(sort),
        NAMED(filter), NAMED(dense), NAMED(blur), NAMED(spectrum), NAMED(solve), NAMED(median),
        NAMED(weighted_variance), NAMED(gather), NAMED(scatter_add), NAMED(row_updates), NAMED(copy),
        NAMED(pendulums), NAMED(conjugate_gradient), NAMED(life), NAMED(mandelbrot), NAMED(haversine),
        NAMED(mixture), NAMED(reflection), NAMED(max_pool), NAMED(calendar), NAMED(requests), {NULL, NULL}};
    /* clang-format on */
    const named_formula *lists[] = {formulas, trial_formulas, NULL};
    for (size_t i = 0; lists[i]; i++)
        for (const named_formula *each = lists[i]; each->name; each++)
            if (strcmp(each->name, name) == 0)
                return each->function;
    return NULL;
}
