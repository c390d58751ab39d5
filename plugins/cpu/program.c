/* Loads compiled programs from memory and calls their functions. */
#include "compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <ffi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Above a fused kernel's 255 buffers and its words; it bounds what a launch puts on the stack. */
    MAX_ARGUMENTS = 512,
    GROUP_ARGUMENTS = 2,
    MAX_PATH_BYTES = 256
};

typedef struct signature {
    ffi_cif interface;
    ffi_type *types[];
} signature;

typedef struct function {
    struct function *next;
    void *address;
    signature *_Atomic usual; /* that of its first launch */
} function;

typedef struct program {
    void *library;
    function *_Atomic functions;
} program;

/* The loader takes a path that it has seen for the library that it loaded then, and descriptors are reused.
 * So each load spells a serial number into the path, in "./" and "/". The process is named by its number,
 * since to a debugger "self" is the debugger. */
static void unique_path(int file, char path[MAX_PATH_BYTES])
{
    static _Atomic uint64_t serial;
    char process[24] = "";
    if (readlink("/proc/self", process, sizeof process - 1) < 0)
        process[0] = '\0';
    char *end = path + snprintf(path, MAX_PATH_BYTES, "/proc/%s/fd/", process);
    for (uint64_t bits = atomic_fetch_add(&serial, 1); bits; bits >>= 1)
        end = stpcpy(end, bits & 1 ? "./" : "/");
    (void)snprintf(end, (size_t)(path + MAX_PATH_BYTES - end), "%d", file);
}

static kiln_status open_library(const kiln_binary *binary, void **library)
{
    char text[MAX_PATH_BYTES];
    if (!kiln_binary_is_whole(binary))
        return kiln_cpu.host->fail(KILN_ERROR_COMPILE, "cpu: a compiled program is damaged");
    int file = kiln_memory_file(binary->data, binary->bytes);
    if (file < 0)
        return kiln_cpu.host->fail(KILN_ERROR_DEVICE, "cpu: cannot make a file in memory for a program: %s",
                                   strerror_r(errno, text, sizeof text));
    unique_path(file, text);
    *library = dlopen(text, RTLD_NOW | RTLD_LOCAL);
    close(file);
    if (!*library)
        return kiln_cpu.host->fail(KILN_ERROR_COMPILE, "cpu: cannot load a compiled program: %s", dlerror());
    return KILN_OK;
}

kiln_status kiln_cpu_load(void *device KILN_CPU_UNUSED, const kiln_binary *binary, void **handle)
{
    program *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return kiln_cpu_fail_memory();
    kiln_status status = open_library(binary, &loaded->library);
    if (status == KILN_OK)
        *handle = loaded;
    else
        free(loaded);
    return status;
}

/* dlsym also searches the libraries that a program links, and their "exp" or "select" is no kernel. */
static void *own_symbol(void *library, const char *name)
{
    void *address = dlsym(library, name);
    void *wanted = NULL;
    void *owner = NULL;
    Dl_info unused;
    if (!address || dlinfo(library, RTLD_DI_LINKMAP, &wanted) != 0 ||
        !dladdr1(address, &unused, &owner, RTLD_DL_LINKMAP))
        return NULL;
    return owner == wanted ? address : NULL;
}

kiln_status kiln_cpu_find(void *device KILN_CPU_UNUSED, void *owner, const char *name, void **handle)
{
    program *loaded = owner;
    void *address = own_symbol(loaded->library, name);
    if (!address)
        return kiln_cpu.host->fail(KILN_ERROR_COMPILE, "cpu: the program has no external function '%s'",
                                   name);
    function *found = loaded->functions;
    while (found && found->address != address)
        found = found->next;
    if (!found) {
        found = calloc(1, sizeof *found);
        if (!found)
            return kiln_cpu_fail_memory();
        found->address = address;
        while (!atomic_compare_exchange_weak(&loaded->functions, &found->next, found))
            continue;
    }
    *handle = found;
    return KILN_OK;
}

void kiln_cpu_unload(void *device KILN_CPU_UNUSED, void *handle)
{
    program *loaded = handle;
    for (function *item = loaded->functions, *next; item; item = next) {
        next = item->next;
        free(item->usual);
        free(item);
    }
    dlclose(loaded->library);
    free(loaded);
}

static ffi_type *type_of(const kiln_argument *argument)
{
    static ffi_type *const scalars[] = {
        [KILN_BOOL] = &ffi_type_uint8,        [KILN_I8] = &ffi_type_sint8,
        [KILN_I16] = &ffi_type_sint16,        [KILN_I32] = &ffi_type_sint32,
        [KILN_I64] = &ffi_type_sint64,        [KILN_U8] = &ffi_type_uint8,
        [KILN_U16] = &ffi_type_uint16,        [KILN_U32] = &ffi_type_uint32,
        [KILN_U64] = &ffi_type_uint64,        [KILN_F16] = &ffi_type_uint16,
        [KILN_F32] = &ffi_type_float,         [KILN_F64] = &ffi_type_double,
        [KILN_C64] = &ffi_type_complex_float, [KILN_C128] = &ffi_type_complex_double};
    return argument->kind == KILN_ARGUMENT_SCALAR ? scalars[argument->dtype] : &ffi_type_pointer;
}

static bool fits(const signature *known, const kiln_launch *launch)
{
    if (!known || known->interface.nargs != launch->argument_count + GROUP_ARGUMENTS)
        return false;
    for (uint32_t i = 0; i < launch->argument_count; i++)
        if (known->types[i] != type_of(&launch->arguments[i]))
            return false;
    return true;
}

static signature *new_signature(const kiln_launch *launch)
{
    unsigned count = launch->argument_count + GROUP_ARGUMENTS;
    signature *made = malloc(sizeof *made + count * sizeof(ffi_type *));
    if (!made)
        return NULL;
    for (unsigned i = 0; i < count; i++)
        made->types[i] = i < launch->argument_count ? type_of(&launch->arguments[i]) : &ffi_type_sint64;
    /* It fails only for an unknown convention or a malformed struct. */
    ffi_prep_cif(&made->interface, FFI_DEFAULT_ABI, count, &ffi_type_void, made->types);
    return made;
}

typedef struct call {
    void *address;
    ffi_cif *interface;
    const kiln_launch *launch;
} call;

static void call_group(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    const call *request = context;
    const kiln_launch *launch = request->launch;
    int64_t groups = (int64_t)launch->groups;
    void *values[MAX_ARGUMENTS + GROUP_ARGUMENTS];
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        const kiln_argument *argument = &launch->arguments[i];
        values[i] = argument->kind == KILN_ARGUMENT_SCALAR ? argument->data : (void *)&argument->data;
    }
    values[launch->argument_count] = &group;
    values[launch->argument_count + 1] = &groups;
    ffi_call(request->interface, FFI_FN(request->address), NULL, values);
}

/* libffi takes longer than a small kernel does, so the commonest signatures are called directly. */
#define POINTERS_1(each) each(0)
#define POINTERS_2(each) POINTERS_1(each), each(1)
#define POINTERS_3(each) POINTERS_2(each), each(2)
#define POINTERS_4(each) POINTERS_3(each), each(3)
#define POINTERS_5(each) POINTERS_4(each), each(4)
#define POINTERS_6(each) POINTERS_5(each), each(5)
#define POINTERS_7(each) POINTERS_6(each), each(6)
#define POINTERS_8(each) POINTERS_7(each), each(7)
#define POINTER_TYPE(i) void *
#define POINTER_VALUE(i) launch->arguments[i].data
#define CALL_WITH(count)                                                                                     \
    case count:                                                                                              \
        ((void (*)(POINTERS_##count(POINTER_TYPE), int64_t, int64_t))request->address)(                      \
            POINTERS_##count(POINTER_VALUE), group, (int64_t)launch->groups);                                \
        break;

static void call_group_directly(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    const call *request = context;
    const kiln_launch *launch = request->launch;
    switch (launch->argument_count) {
        CALL_WITH(1)
        CALL_WITH(2)
        CALL_WITH(3)
        CALL_WITH(4)
        CALL_WITH(5)
        CALL_WITH(6)
        CALL_WITH(7)
        CALL_WITH(8)
    default:
        break;
    }
}

static bool is_direct(const kiln_launch *launch)
{
    enum { MOST_POINTERS = 8 };
    for (uint32_t i = 0; i < launch->argument_count; i++)
        if (launch->arguments[i].kind == KILN_ARGUMENT_SCALAR)
            return false;
    return launch->argument_count > 0 && launch->argument_count <= MOST_POINTERS;
}

static __attribute__((noinline)) kiln_status launch_through_libffi(function *callee,
                                                                   const kiln_launch *launch)
{
    if (launch->argument_count > MAX_ARGUMENTS)
        return kiln_cpu.host->fail(KILN_ERROR_ARGUMENT, "cpu: a launch has %u arguments; the most is %d",
                                   launch->argument_count, MAX_ARGUMENTS);
    signature *chosen = callee->usual;
    signature *spare = NULL;
    if (!fits(chosen, launch)) {
        signature *none = NULL;
        chosen = new_signature(launch);
        if (!chosen)
            return kiln_cpu_fail_memory();
        if (!atomic_compare_exchange_strong(&callee->usual, &none, chosen))
            spare = chosen;
    }
    kiln_cpu_run_groups((int64_t)launch->groups, call_group,
                        &(call){callee->address, &chosen->interface, launch});
    free(spare);
    return KILN_OK;
}

kiln_status kiln_cpu_launch(void *device KILN_CPU_UNUSED, void *handle, const kiln_launch *launch)
{
    function *callee = handle;
    kiln_cpu_tend_jobs();
    if (!is_direct(launch))
        return launch_through_libffi(callee, launch);
    kiln_cpu_run_groups((int64_t)launch->groups, call_group_directly, &(call){callee->address, NULL, launch});
    return KILN_OK;
}
