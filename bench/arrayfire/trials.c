/* The formulas of bench/trials.c, through libaf. */
#include "formulas.h"

enum { LORENZ_STEPS = 200 };

/* With broadcasting. */
#define WIDE(function, a, b) AF(function, a, b, true)
#define FROM(value, function, x) OP(function, number(value, x), x)

static af_array turned(af_array x)
{
    return AF(moddims, x, 2, (dim_t[]){1, length(x, 0)});
}

static af_array blend(af_array old, af_array latest, double kept)
{
    return OP(add, BY(mul, old, kept), BY(mul, latest, 1 - kept));
}

static void adam(operands *job)
{
    job->out[1] = blend(job->in[2], job->in[1], 0.9);
    job->out[2] = blend(job->in[3], squared(job->in[1]), 0.999);
    job->out[0] =
        OP(sub, job->in[0], BY(mul, OP(div, job->out[1], BY(add, AF(sqrt, job->out[2]), 1e-8)), 1e-3));
}

static af_array upwind(af_array speed, af_array before, af_array here, af_array after)
{
    return OP(mul, speed, AF(select, BY(gt, speed, 0), OP(sub, here, before), OP(sub, after, here)));
}

static void advection(operands *job)
{
    const af_seq inner = {1, -2, 1}, before = {0, -3, 1}, after = {2, -1, 1};
    af_array q = job->in[0], here = part(q, inner, inner);
    af_array across =
        upwind(part(job->in[1], inner, inner), part(q, before, inner), here, part(q, after, inner));
    af_array down =
        upwind(part(job->in[2], inner, inner), part(q, inner, before), here, part(q, inner, after));
    job->out[0] = OP(sub, here, BY(mul, OP(add, across, down), 0.25));
}

static void lorenz(operands *job)
{
    af_array state[3] = {NULL};
    for (int i = 0; i < 3; i++)
        carry(&state[i], job->in[i]);
    for (int step = 0; step < LORENZ_STEPS; step++) {
        af_array x = state[0], y = state[1], z = state[2];
        af_array rate[] = {BY(mul, OP(sub, y, x), 10), OP(sub, OP(mul, x, FROM(28, sub, z)), y),
                           OP(sub, OP(mul, x, y), BY(mul, z, 8.0 / 3))};
        for (int i = 0; i < 3; i++)
            carry(&state[i], OP(add, state[i], BY(mul, rate[i], 0.002)));
        collect(0);
    }
    for (int i = 0; i < 3; i++)
        job->out[i] = finished(state[i]);
}

static void density(operands *job)
{
    af_array offsets = BY(div, WIDE(sub, turned(job->in[0]), job->in[1]), 0.2);
    job->out[0] = AF(mean, AF(exp, BY(mul, squared(offsets), -0.5)), 0);
}

static af_array row_products(af_array a, af_array b)
{
    return AF(sum, WIDE(mul, a, b), 0);
}

static void bonds(operands *job)
{
    job->out[0] =
        row_products(job->in[0], WIDE(pow, BY(add, turned(job->in[1]), 1), BY(mul, job->in[2], -1)));
}

static void focal_loss(operands *job)
{
    af_array odds = BY(add, AF(exp, BY(mul, job->in[0], -1)), 1), chance = FROM(1, div, odds);
    af_array right = AF(select, BY(gt, job->in[1], 0.5), chance, FROM(1, sub, chance));
    job->out[0] = AF(mean, OP(mul, squared(FROM(1, sub, right)), AF(log, right)), 0);
}

static void ruin(operands *job)
{
    job->out[0] = AF(min, AF(accum, BY(sub, job->in[0], 0.49), 0), 0);
}

static void pearson(operands *job)
{
    af_array a = WIDE(sub, job->in[0], AF(mean, job->in[0], 0)),
             b = WIDE(sub, job->in[1], AF(mean, job->in[1], 0));
    job->out[0] = OP(div, row_products(a, b), AF(sqrt, OP(mul, row_products(a, a), row_products(b, b))));
}

static void beams(operands *job)
{
    af_array phase = WIDE(mul, AF(sin, turned(job->in[0])), job->in[1]);
    job->out[0] = OP(add, squared(row_products(AF(cos, phase), job->in[2])),
                     squared(row_products(AF(sin, phase), job->in[2])));
}

static void spheres(operands *job)
{
    af_array rays = AF(moddims, job->in[0], 3, (dim_t[]){3, 1, length(job->in[0], 1)}), centres = job->in[1];
    af_array along = WIDE(div, row_products(rays, centres), AF(sqrt, row_products(rays, rays)));
    af_array inside = WIDE(sub, squared(along), BY(sub, row_products(centres, centres), 1));
    job->out[0] = AF(min, OP(sub, along, AF(sqrt, BY(add, AF(abs, inside), 0.25))), 1);
}

const named_formula trial_formulas[] = {NAMED(adam),  NAMED(advection),  NAMED(lorenz), NAMED(density),
                                        NAMED(bonds), NAMED(focal_loss), NAMED(ruin),   NAMED(pearson),
                                        NAMED(beams), NAMED(spheres),    {NULL, NULL}};
