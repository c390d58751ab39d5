/* The simulated NVRTC's entry points. It knows the architectures and the options of the version that its
 * file's name gives. */
#include "simulator.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

KILN_NVRTC_FUNCTIONS(SIMULATED_DECLARATION)

/* Tells the search for the real one to pass over this file. */
SIMULATED_EXPORT const int simulated_nvrtc = 1;

struct _nvrtcProgram {
    char *source, *log;
    simulated_image *image;
};

typedef struct architecture {
    int number;
    int since, until; /* versions of NVRTC */
} architecture;

static const architecture known[] = {
    {35, 0, 11990},      {50, 0, 12990},      {52, 0, 12990},      {60, 0, 12990},
    {61, 0, 12990},      {70, 0, 12990},      {75, 0, 99990},      {80, 11000, 99990},
    {86, 11010, 99990},  {87, 11040, 99990},  {89, 11080, 99990},  {90, 11080, 99990},
    {100, 12080, 99990}, {101, 12080, 12990}, {103, 12090, 99990}, {120, 12080, 99990}};

static int version;

static kiln_cuda_result own_fault(const char *where)
{
    return simulated_setting("SIMULATED_FAULTY_NVRTC", version) == version ? simulated_fault(where) : 0;
}

__attribute__((constructor)) static void on_load(void)
{
    Dl_info self;
    const char *numbers = dladdr(&version, &self) ? strstr(strrchr(self.dli_fname, '/'), ".so.") : NULL;
    char *end = "";
    version = numbers ? 1000 * (int)strtol(numbers + strlen(".so."), &end, 10) : 13000;
    version += *end == '.' ? 10 * (int)strtol(end + 1, NULL, 10) : 0;
    own_fault("libnvrtc");
}

static bool supports(const architecture *entry)
{
    return entry->since <= version && version <= entry->until;
}

/* `numbers` may be NULL. */
static int list_architectures(int *numbers)
{
    int count = 0;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (numbers && supports(&known[i]))
            numbers[count] = known[i].number;
        count += supports(&known[i]);
    }
    return count;
}

kiln_cuda_result nvrtcVersion(int *major, int *minor)
{
    *major = version / 1000;
    *minor = version % 1000 / 10;
    return own_fault(__func__);
}

kiln_cuda_result nvrtcGetNumSupportedArchs(int *count)
{
    *count = list_architectures(NULL);
    return own_fault(__func__);
}

kiln_cuda_result nvrtcGetSupportedArchs(int *architectures)
{
    list_architectures(architectures);
    return own_fault(__func__);
}

kiln_cuda_result nvrtcCreateProgram(kiln_nvrtc_program *program, const char *source, const char *name,
                                    int header_count, const char *const *headers,
                                    const char *const *header_names)
{
    (void)name, (void)header_count, (void)headers, (void)header_names;
    *program = calloc(1, sizeof **program);
    return *program && ((*program)->source = strdup(source)) ? own_fault(__func__)
                                                             : KILN_NVRTC_ERROR_OUT_OF_MEMORY;
}

kiln_cuda_result nvrtcDestroyProgram(kiln_nvrtc_program *program)
{
    free((*program)->source);
    free((*program)->log);
    free((*program)->image);
    free(*program);
    *program = NULL;
    return KILN_NVRTC_SUCCESS;
}

/* What follows `start` in the option that has it, or NULL. */
static const char *option(int count, const char *const *options, const char *start)
{
    for (int i = 0; i < count; i++)
        if (strncmp(options[i], start, strlen(start)) == 0)
            return options[i] + strlen(start);
    return NULL;
}

/* Host code is never contracted, so that is the only mode that can be simulated. */
static bool read_options(int count, const char *const *options, simulated_image *header)
{
    const char *machine = option(count, options, "--gpu-architecture=sm_");
    const char *target = machine ? machine : option(count, options, "--gpu-architecture=compute_");
    *header =
        (simulated_image){SIMULATED_MAGIC, target ? (int)strtol(target, NULL, 10) : 0, !machine, version, 0};
    bool supported = false;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        supported |= known[i].number == header->architecture && supports(&known[i]);
    return supported && option(count, options, "--fmad=false") &&
           (version >= 12090 || !option(count, options, "--no-cache"));
}

/* Loses the values of other lanes, as a compiler with a bug in its shuffles would. */
static void miscompile(char *source)
{
    static const char right[] = "__shfl_xor_sync", wrong[] = " __shfl_up_sync";
    while ((source = strstr(source, right)))
        memcpy(source, wrong, sizeof wrong - 1);
}

kiln_cuda_result nvrtcCompileProgram(kiln_nvrtc_program program, int option_count, const char *const *options)
{
    simulated_image header;
    kiln_cuda_result error = own_fault(__func__);
    if (error == SIMULATED_WRONG)
        miscompile(program->source);
    else if (error)
        return error;
    if (!read_options(option_count, options, &header))
        return KILN_NVRTC_ERROR_INVALID_OPTION;
    if (!simulated_cross_check(program->source, option_count, options, &program->log))
        return KILN_NVRTC_ERROR_COMPILATION;
    program->image = simulated_compile(program->source, &program->log);
    if (!program->image)
        return KILN_NVRTC_ERROR_COMPILATION;
    header.bytes = program->image->bytes;
    *program->image = header;
    return KILN_NVRTC_SUCCESS;
}

kiln_cuda_result nvrtcGetProgramLogSize(kiln_nvrtc_program program, size_t *bytes)
{
    *bytes = strlen(program->log ? program->log : "") + 1;
    return KILN_NVRTC_SUCCESS;
}

kiln_cuda_result nvrtcGetProgramLog(kiln_nvrtc_program program, char *log)
{
    const char *text = program->log ? program->log : "";
    memcpy(log, text, strlen(text) + 1);
    return KILN_NVRTC_SUCCESS;
}

kiln_cuda_result nvrtcGetPTXSize(kiln_nvrtc_program program, size_t *bytes)
{
    *bytes = sizeof *program->image + program->image->bytes;
    return KILN_NVRTC_SUCCESS;
}

kiln_cuda_result nvrtcGetPTX(kiln_nvrtc_program program, char *ptx)
{
    simulated_image header = *program->image;
    header.is_ptx = true;
    memcpy(ptx, &header, sizeof header);
    memcpy(ptx + sizeof header, program->image + 1, header.bytes);
    return KILN_NVRTC_SUCCESS;
}

/* A compute_ target yields no cubin. */
kiln_cuda_result nvrtcGetCUBINSize(kiln_nvrtc_program program, size_t *bytes)
{
    *bytes = program->image->is_ptx ? 0 : sizeof *program->image + program->image->bytes;
    return KILN_NVRTC_SUCCESS;
}

kiln_cuda_result nvrtcGetCUBIN(kiln_nvrtc_program program, char *cubin)
{
    if (!program->image->is_ptx)
        memcpy(cubin, program->image, sizeof *program->image + program->image->bytes);
    return KILN_NVRTC_SUCCESS;
}
