/* Chooses the instruction set and describes the machine. */
#include "compiler.h"
#include "loops.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* Words are passed by pointer, so this only keeps a kernel's word indices within their 16 bits. */
enum { MAX_ARGUMENT_BYTES = 32768 };

/* The widest level that the processor has, up to `most` bytes. The flags match those in Makefile.am. */
static const kiln_cpu_isa *choose_isa(unsigned long most KILN_CPU_UNUSED)
{
    static const kiln_cpu_isa baseline = {"baseline", 16, "", &kiln_loops_16};
#ifdef __x86_64__
    static const kiln_cpu_isa avx2 = {"AVX2", 32, "-mavx2 -mfma ", &kiln_loops_32};
    static const kiln_cpu_isa avx512 = {
        "AVX-512", 64, "-mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512 ",
        &kiln_loops_64};
    unsigned ignored, features = 0; /* not every compiler can name F16C */
    __get_cpuid(1, &ignored, &ignored, &features, &ignored);
    if (most < 32 || !(features & bit_F16C) || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma"))
        return &baseline;
    bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return wide && most >= 64 ? &avx512 : &avx2;
#else
    return &baseline;
#endif
}

static void name_processor(const char *architecture, char *name, size_t size)
{
    unsigned brand[13] = {0};
#ifdef __x86_64__
    for (unsigned leaf = 0, *word = brand; leaf < 3; leaf++, word += 4)
        __cpuid(0x80000002 + leaf, word[0], word[1], word[2], word[3]);
#endif
    char *text = (char *)brand;
    text += strspn(text, " ");
    for (size_t end = strlen(text); end > 0 && text[end - 1] == ' '; end--)
        text[end - 1] = '\0';
    (void)snprintf(name, size, "%s", *text ? text : architecture);
}

/* sysconf knows nothing on Arm, and on AMD adds up caches that no one core can reach. */
static uint64_t last_cache_bytes(void)
{
    for (int index = 3; index >= 2; index--) {
        char path[64];
        char line[32];
        (void)snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
        FILE *file = fopen(path, "re");
        if (!file)
            continue;
        uint64_t kibibytes = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
        (void)fclose(file);
        return kibibytes * 1024;
    }
    return 0;
}

static void describe(kiln_device_info *info)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    *info = (kiln_device_info){
        .kind = KILN_DEVICE_CPU,
        .dialect = KILN_DIALECT_HOST,
        .schedule = KILN_SCHEDULE_CPU,
        .has_f64 = true,
        .host_memory = true,
        .units = (uint32_t)kiln_cpu.threads,
        .vector_bytes = kiln_cpu.isa->vector_bytes,
        .max_group_size = 1,
        .max_argument_bytes = MAX_ARGUMENT_BYTES,
        .cache_bytes = last_cache_bytes(),
        .memory_bytes = memory,
        .max_allocation_bytes = memory,
    };
    struct utsname system = {0};
    uname(&system);
    name_processor(system.machine, info->name, sizeof info->name);
    (void)snprintf(info->versions, sizeof info->versions, "%s %s, compiler %s", system.machine,
                   kiln_cpu.isa->name, kiln_compiler_name());
    (void)snprintf(info->identity, sizeof info->identity, "%s %s%s %s", system.machine, kiln_cpu.isa->flags,
                   kiln_compiler_options, kiln_compiler_name());
}

kiln_status kiln_cpu_open_driver(const char *name KILN_CPU_UNUSED, void **driver, kiln_device_info *devices,
                                 uint32_t *count)
{
    if (!kiln_cpu.isa) {
        const char *limit = kiln_cpu.host->setting("KILN_CPU_VECTOR_BYTES");
        kiln_cpu.isa = choose_isa(limit ? strtoul(limit, NULL, 10) : KILN_CPU_ALIGNMENT);
        kiln_cpu_start_threads();
    }
    *driver = &kiln_cpu;
    if (*count > 0) {
        describe(devices);
        *count = 1;
    }
    return KILN_OK;
}
