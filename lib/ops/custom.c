/* Compiles the user's own kernels and launches them on arrays. */
#include "backend/program.h"
#include "base/error.h"
#include "ops/exchange.h"
#include "ops/operand.h"

#include <kiln/custom.h>

#include <inttypes.h>
#include <stdlib.h>

#define OPERATION "custom_launch"

struct kiln_custom {
    kiln_device *device;
    void *program, *function;
};

static const char *source_for(const kiln_device *device, const kiln_custom_source *source)
{
    static const char *const members[] = {
        [KILN_DIALECT_OPENCL] = "opencl", [KILN_DIALECT_CUDA] = "cuda", [KILN_DIALECT_HOST] = "c"};
    const char *const texts[] = {[KILN_DIALECT_OPENCL] = source->opencl,
                                 [KILN_DIALECT_CUDA] = source->cuda,
                                 [KILN_DIALECT_HOST] = source->c};
    const char *text = texts[device->info.dialect];
    if (!text)
        kiln_fail(KILN_ERROR_UNSUPPORTED,
                  "custom_compile: the device is %s, and the kernel '%s' has no .%s source",
                  device->description.selector, source->name, members[device->info.dialect]);
    return text;
}

kiln_custom *kiln_custom_compile(const kiln_custom_source *source)
{
    if (!source || !source->name) {
        kiln_fail(KILN_ERROR_ARGUMENT, "custom_compile: the %s is NULL", source ? "kernel's name" : "source");
        return NULL;
    }
    kiln_device *device = kiln_device_current();
    const char *text = device && kiln_device_check(device) == KILN_OK ? source_for(device, source) : NULL;
    if (!text)
        return NULL;
    kiln_custom *kernel = calloc(1, sizeof *kernel);
    if (!kernel) {
        kiln_fail_memory();
        return NULL;
    }
    kernel->device = device;
    if (kiln_program_build(device, text, &kernel->program) != KILN_OK) {
        free(kernel);
        return NULL;
    }
    if (device->plugin->find(device->state, kernel->program, source->name, &kernel->function) != KILN_OK) {
        if (device->info.dialect == KILN_DIALECT_CUDA && kiln_failure_code() == KILN_ERROR_COMPILE)
            kiln_fail(KILN_ERROR_COMPILE, "%s; is it declared extern \"C\"?", kiln_failure_message());
        kiln_custom_free(kernel);
        return NULL;
    }
    return kernel;
}

void kiln_custom_free(kiln_custom *kernel)
{
    if (kernel && kiln_device_is_alive(kernel->device))
        kernel->device->plugin->unload(kernel->device->state, kernel->program);
    free(kernel);
}

kiln_custom_argument kiln_custom_input(const kiln_array *array)
{
    return (kiln_custom_argument){.role = KILN_CUSTOM_INPUT, .operand = kiln_operand_array(array)};
}

kiln_custom_argument kiln_custom_output(kiln_array **result, kiln_dtype dtype, kiln_shape shape)
{
    return (kiln_custom_argument){
        .role = KILN_CUSTOM_OUTPUT, .dtype = dtype, .result = result, .shape = shape};
}

kiln_custom_argument kiln_custom_update(kiln_array **result, const kiln_array *start)
{
    return (kiln_custom_argument){
        .role = KILN_CUSTOM_UPDATE, .operand = kiln_operand_array(start), .result = result};
}

kiln_custom_argument(kiln_custom_value)(kiln_operand number, kiln_dtype dtype)
{
    return (kiln_custom_argument){.role = KILN_CUSTOM_VALUE, .dtype = dtype, .operand = number};
}

static bool has_result(const kiln_custom_argument *argument)
{
    return argument->role == KILN_CUSTOM_OUTPUT || argument->role == KILN_CUSTOM_UPDATE;
}

/* The bits of a number as its type, in the low bytes of `bits`. */
static kiln_status number_bits(const kiln_custom_argument *argument, size_t place, uint64_t *bits)
{
    kiln_operand number = argument->operand;
    kiln_dtype dtype = argument->dtype;
    if (number.kind == KILN_OPERAND_ARRAY)
        return kiln_fail(KILN_ERROR_ARGUMENT,
                         OPERATION ": argument %zu is no plain number; use kiln_custom_input", place);
    if (dtype == KILN_F32 || dtype == KILN_F64) {
        *bits = kiln_float_bits(dtype, kiln_operand_value(number));
        return KILN_OK;
    }
    if ((unsigned)dtype >= KILN_DTYPE_COUNT || !kiln_dtype_is(dtype, KILN_CLASS_INTEGER) ||
        number.kind == KILN_OPERAND_REAL)
        return kiln_fail(KILN_ERROR_TYPE,
                         OPERATION ": argument %zu cannot be passed as %s; give f32, f64, or for an "
                                   "integer, an integer type",
                         place, kiln_dtype_name(dtype));
    *bits = number.as.natural;
    return kiln_operand_require(OPERATION, number, dtype);
}

/* A new reference to the array of an argument: a new one, or one that may still be lazy. */
static kiln_node *node_for(const kiln_custom *kernel, const kiln_custom_argument *argument, size_t place)
{
    if (has_result(argument) && !argument->result) {
        kiln_fail(KILN_ERROR_ARGUMENT, OPERATION ": argument %zu has NULL for the place of its result",
                  place);
        return NULL;
    }
    if (argument->role == KILN_CUSTOM_OUTPUT)
        return kiln_shape_check(OPERATION, &argument->shape, argument->dtype) == KILN_OK
                   ? kiln_node_allocate(kernel->device, argument->dtype, &argument->shape)
                   : NULL;
    kiln_node *node = kiln_handle_peek(OPERATION, argument->operand.as.array);
    if (node && node->device != kernel->device) {
        kiln_fail(KILN_ERROR_ARGUMENT,
                  OPERATION ": argument %zu is on %s and the kernel on %s; move it with kiln_to_device",
                  place, node->device->description.selector, kernel->device->description.selector);
        return NULL;
    }
    return argument->role == KILN_CUSTOM_UPDATE ? kiln_eval_copy(kiln_node_retain(node))
                                                : kiln_node_retain(node);
}

typedef struct binding {
    kiln_node *nodes[KILN_CUSTOM_MAX_ARGUMENTS];
    uint64_t bits[KILN_CUSTOM_MAX_ARGUMENTS];
    kiln_argument arguments[KILN_CUSTOM_MAX_ARGUMENTS];
} binding;

static kiln_status bind(const kiln_custom *kernel, size_t count, const kiln_custom_argument *given,
                        binding *bound)
{
    kiln_node *together[KILN_CUSTOM_MAX_ARGUMENTS];
    size_t arrays = 0;
    for (size_t i = 0; i < count; i++) {
        if (given[i].role != KILN_CUSTOM_VALUE) {
            bound->nodes[i] = together[arrays++] = node_for(kernel, &given[i], i);
            if (!bound->nodes[i])
                return kiln_failure_code();
            continue;
        }
        bound->arguments[i] = (kiln_argument){KILN_ARGUMENT_SCALAR, given[i].dtype,
                                              kiln_dtype_size(given[i].dtype), &bound->bits[i]};
        if (number_bits(&given[i], i, &bound->bits[i]) != KILN_OK)
            return kiln_failure_code();
    }
    if (kiln_eval_in_rows(arrays, together) != KILN_OK)
        return kiln_failure_code();
    for (size_t i = 0; i < count; i++) {
        if (given[i].role == KILN_CUSTOM_VALUE)
            continue;
        bound->nodes[i] = kiln_node_from_start(bound->nodes[i]);
        if (!bound->nodes[i])
            return kiln_failure_code();
        bound->arguments[i] =
            (kiln_argument){KILN_ARGUMENT_MEMORY, .data = bound->nodes[i]->storage.buffer->memory};
    }
    return KILN_OK;
}

static kiln_status check_launch(const kiln_custom *kernel, int64_t groups, int group_size, size_t count)
{
    const kiln_device_info *info = &kernel->device->info;
    if (count > KILN_CUSTOM_MAX_ARGUMENTS)
        return kiln_fail(KILN_ERROR_ARGUMENT, OPERATION ": %zu arguments are more than the most, %d", count,
                         KILN_CUSTOM_MAX_ARGUMENTS);
    if (groups < 0 || groups > INT32_MAX)
        return kiln_fail(KILN_ERROR_ARGUMENT, OPERATION ": %" PRId64 " groups were asked for; give 0 to %d",
                         groups, INT32_MAX);
    if (!info->host_memory && (group_size < 1 || (uint32_t)group_size > info->max_group_size))
        return kiln_fail(KILN_ERROR_ARGUMENT,
                         OPERATION ": a group of %d threads was asked for; %s takes 1 to %u", group_size,
                         info->name, info->max_group_size);
    return KILN_OK;
}

/* Gives each result its handle, or if anything has failed, NULL. */
static kiln_status deliver(kiln_status status, size_t count, const kiln_custom_argument *given,
                           const binding *bound)
{
    size_t made = 0;
    for (; made < count && status == KILN_OK; made++) {
        if (has_result(&given[made])) {
            *given[made].result = kiln_handle_new(kiln_node_retain(bound->nodes[made]));
            status = *given[made].result ? KILN_OK : kiln_failure_code();
        }
    }
    for (size_t i = 0; i < count && status != KILN_OK; i++) {
        if (has_result(&given[i]) && given[i].result) {
            kiln_release(i < made ? *given[i].result : NULL);
            *given[i].result = NULL;
        }
    }
    return status;
}

kiln_status kiln_custom_launch_list(const kiln_custom *kernel, int64_t groups, int group_size, size_t count,
                                    const kiln_custom_argument *arguments)
{
    if (count > 0 && !arguments)
        return kiln_fail_null(OPERATION);
    binding bound = {0};
    kiln_status status = kernel ? check_launch(kernel, groups, group_size, count) : kiln_fail_null(OPERATION);
    if (kernel && status == KILN_OK)
        status = bind(kernel, count, arguments, &bound);
    if (kernel && status == KILN_OK)
        status = kiln_device_launch(
            kernel->device, kernel->function,
            &(kiln_launch){(uint64_t)groups, (uint32_t)group_size, (uint32_t)count, bound.arguments});
    status = deliver(status, count, arguments, &bound);
    for (size_t i = 0; i < count && i < KILN_CUSTOM_MAX_ARGUMENTS; i++)
        kiln_node_release(bound.nodes[i]);
    return status;
}
