/* Fourier transforms through pocketfft: one axis at a time, with its lines shared among Kiln's threads. The
 * library has vectors only across lines, so a lone or a long line is transformed as a table of short ones. */
#include "kernel/fft.h"
#include "cpu.h"
#include "pocketfft.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Points that take about twenty microseconds, which pays for a thread's wake-up. */
    LEAST_GROUP_POINTS = 8192,
    /* Fewer lines than this leave most lanes idle, and from this length on a table fills them. */
    FEWEST_VECTOR_LINES = 4,
    LEAST_TABLED_LENGTH = 256,
    /* A vector of longer lines, and the library's copy of it, outgrow a core's cache. */
    LONGEST_VECTOR_LINE = 3000,
    /* The side of a table that has a vector's worth of lines. */
    LEAST_TABLE_SIDE = 4,
    /* So few lines are faster one by one than in a vector. */
    MOST_SCALAR_LINES = 2,
    /* A length with a prime factor of this size takes a convolution. The library's fills vectors only with
     * several lines, and outgrows the cache on long ones. */
    LEAST_CHIRPED_FACTOR = 128,
    LONGEST_LIBRARY_CHIRP = 4096,
    /* A vector of lines that takes more than this is faster at half the width. */
    MOST_WIDEST_BYTES = 1 << 20
};

typedef bool module_entry(const kiln_fft_pass *pass);

/* That for the processor's vectors. */
static module_entry *pocketfft;
static char load_error[PATH_MAX];

/* The modules lie beside the plugin. */
static module_entry *module_for(unsigned vector_bytes)
{
    Dl_info plugin;
    char path[PATH_MAX];
    const char *slash = dladdr(&pocketfft, &plugin) ? strrchr(plugin.dli_fname, '/') : NULL;
    snprintf(path, sizeof path, "%.*s/kiln-pocketfft%u.so", slash ? (int)(slash - plugin.dli_fname) : 0,
             slash ? plugin.dli_fname : "", vector_bytes);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return module ? (module_entry *)dlsym(module, "kiln_pocketfft") : NULL;
}

static void load(void)
{
    if (!(pocketfft = module_for(kiln_cpu.isa->vector_bytes)))
        snprintf(load_error, sizeof load_error, "%s", dlerror());
}

/* Idle lanes cost room in the caches, so a few lines take the narrowest vectors that hold them. */
static module_entry *module_of(const kiln_fft_pass *pass)
{
    static module_entry *_Atomic narrower[2];
    int64_t lines = pass->outer * pass->inner, line_bytes = lines * (pass->single ? 4 : 8);
    bool plain = pass->step <= KILN_STEP_REAL && !pass->chirped && lines > MOST_SCALAR_LINES;
    unsigned bytes = line_bytes <= 16                                                ? 16
                     : line_bytes <= 32 || 2 * pass->length * 64 > MOST_WIDEST_BYTES ? 32
                                                                                     : 64;
    if (!plain || bytes >= kiln_cpu.isa->vector_bytes)
        return pocketfft;
    if (!narrower[bytes / 32]) {
        module_entry *found = module_for(bytes);
        narrower[bytes / 32] = found ? found : pocketfft;
    }
    return narrower[bytes / 32];
}

static bool suits_chirp(const kiln_fft_pass *pass)
{
    if (pass->length < LEAST_CHIRPED_FACTOR || pass->inner > 1 || pass->step == KILN_STEP_PAIR ||
        (pass->outer > MOST_SCALAR_LINES && pass->length <= LONGEST_LIBRARY_CHIRP))
        return false;
    int64_t rest = pass->length;
    for (int64_t factor = 2;
         factor < LEAST_CHIRPED_FACTOR && rest >= LEAST_CHIRPED_FACTOR && factor * factor <= rest; factor++)
        while (rest % factor == 0)
            rest /= factor;
    return rest >= LEAST_CHIRPED_FACTOR;
}

static bool is_real(const kiln_fft_form *form)
{
    return form->kind == KILN_FFT_REAL_FORWARD || form->kind == KILN_FFT_REAL_INVERSE;
}

/* The number of rows, if the last axis is better transformed as a table; otherwise 0. Real samples are read
 * in pairs. */
static int64_t table_height(const kiln_fft_form *form)
{
    int64_t length = form->length[form->rank - 1], count = is_real(form) ? length / 2 : length;
    if (count < LEAST_TABLED_LENGTH || (is_real(form) && length % 2) ||
        (count <= LONGEST_VECTOR_LINE && kiln_fft_points(form) >= FEWEST_VECTOR_LINES * length))
        return 0;
    for (int64_t height = (int64_t)sqrt((double)count); height >= LEAST_TABLE_SIDE; height--)
        if (count % height == 0)
            return height;
    return 0;
}

/* A table's columns cannot be written as rows where they are read. */
static size_t scratch_bytes(const kiln_fft_job *job)
{
    const kiln_fft_form *form = &job->form;
    if ((job->input != job->output && form->kind != KILN_FFT_REAL_INVERSE) || !table_height(form))
        return 0;
    return (size_t)kiln_fft_points(form) * (form->dtype == KILN_C64 ? 4U : 8U) * (is_real(form) ? 1U : 2U);
}

kiln_status kiln_cpu_fft_library(void *device KILN_CPU_UNUSED, kiln_fft_library *library)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!pocketfft)
        return kiln_cpu.host->fail(
            KILN_ERROR_UNSUPPORTED,
            "pocketfft is missing (%s); install libpocketfft-dev, or on Debian 12 gemmi-dev, "
            "and build Kiln again",
            load_error);
    *library =
        (kiln_fft_library){.name = "pocketfft", .real = true, .scales = true, .scratch_bytes = scratch_bytes};
    return KILN_OK;
}

typedef struct shared_pass {
    const kiln_fft_pass *whole;
    module_entry *run;
    atomic_bool *failed;
} shared_pass;

static void run_share(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    const shared_pass *shared = context;
    kiln_fft_pass pass = *shared->whole;
    pass.share = group;
    if (!shared->run(&pass))
        *shared->failed = true;
}

static bool run_pass(kiln_fft_pass *pass)
{
    int64_t worth = pass->outer * pass->length * pass->inner / LEAST_GROUP_POINTS;
    bool lone = pass->outer * pass->inner == 1 && pass->step != KILN_STEP_PAIR;
    pass->shares = worth < 1 || lone ? 1 : worth < kiln_cpu.threads ? worth : kiln_cpu.threads;
    pass->chirped = suits_chirp(pass);
    module_entry *run = module_of(pass);
    if (pass->shares == 1)
        return run(pass);
    atomic_bool failed = false;
    kiln_cpu_run_groups(pass->shares, run_share, &(shared_pass){pass, run, &failed});
    return !failed;
}

/* Each column becomes a row, and the columns of that table hold the frequencies in order. */
static bool run_table(const kiln_fft_pass *lines, int64_t height, void *scratch)
{
    kiln_fft_pass first = *lines, second = *lines;
    first.step = KILN_STEP_TURN;
    first.length = second.inner = height;
    first.inner = second.length = lines->length / height;
    first.scale = 1;
    if (lines->input == lines->output)
        first.output = scratch;
    second.step = KILN_STEP_COMPLEX;
    second.input = first.output;
    second.input_pitch = first.output_pitch;
    return run_pass(&first) && run_pass(&second);
}

static bool run_real_table(const kiln_fft_pass *lines, int64_t height, void *scratch)
{
    kiln_fft_pass pairs = *lines;
    pairs.step = KILN_STEP_PAIR;
    pairs.length /= 2;
    kiln_fft_pass table = pairs, *later = lines->forward ? &pairs : &table;
    table.scale = 1;
    later->input = lines->output;
    later->input_pitch = lines->output_pitch;
    return lines->forward ? run_table(&table, height, scratch) && run_pass(&pairs)
                          : run_pass(&pairs) && run_table(&table, height, scratch);
}

static kiln_fft_pass pass_along(const kiln_fft_job *job, int axis)
{
    const kiln_fft_form *form = &job->form;
    kiln_fft_pass pass = {.forward = form->kind == KILN_FFT_FORWARD || form->kind == KILN_FFT_REAL_FORWARD,
                          .single = form->dtype == KILN_C64,
                          .outer = form->batches,
                          .length = form->length[axis],
                          .inner = 1,
                          .scale = 1};
    for (int other = 0; other < axis; other++)
        pass.outer *= form->length[other];
    for (int other = axis + 1; other < form->rank; other++)
        pass.inner *=
            is_real(form) && other == form->rank - 1 ? form->length[other] / 2 + 1 : form->length[other];
    pass.input = pass.output = form->kind == KILN_FFT_REAL_INVERSE ? job->input : job->output;
    pass.input_pitch = pass.output_pitch = 2 * pass.length * pass.inner;
    return pass;
}

static bool run_last_axis(const kiln_fft_job *job)
{
    kiln_fft_pass pass = pass_along(job, (int)job->form.rank - 1);
    int64_t height = table_height(&job->form), halved = pass.length / 2 * 2 + 2;
    pass.input = job->input;
    pass.output = job->output;
    pass.scale = job->scale;
    if (!is_real(&job->form))
        return height ? run_table(&pass, height, job->scratch) : run_pass(&pass);
    pass.step = KILN_STEP_REAL;
    pass.input_pitch = pass.forward ? pass.length : halved;
    pass.output_pitch = pass.forward ? halved : pass.length;
    return height ? run_real_table(&pass, height, job->scratch) : run_pass(&pass);
}

kiln_status kiln_cpu_fft(void *device KILN_CPU_UNUSED, const kiln_fft_job *job)
{
    bool to_real = job->form.kind == KILN_FFT_REAL_INVERSE, done = to_real || run_last_axis(job);
    for (int axis = (int)job->form.rank - 2; done && axis >= 0; axis--) {
        kiln_fft_pass pass = pass_along(job, axis);
        done = run_pass(&pass);
    }
    return done && (!to_real || run_last_axis(job)) ? KILN_OK : kiln_cpu_fail_memory();
}
