/* The start and the end of a call, and the errors that it leaves: ArrayFire's group "exception". */
#include "call.h"

#include "environment.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Bindings read no more than this of a message. */
enum { MESSAGE_BYTES = 1024 };

_Thread_local kiln_af_call kiln_af_this_call;

/* The thread's latest message. It is on the heap, since all of a library's thread-local variables must fit
 * the reserve if one does. */
static pthread_key_t message_key;

__attribute__((constructor)) static void make_key(void)
{
    pthread_key_create(&message_key, free);
}

static void replace_message(char *message)
{
    char *old = pthread_getspecific(message_key);
    free(pthread_setspecific(message_key, message) == 0 ? old : message);
}

static const char *latest_message(void)
{
    const char *message = pthread_getspecific(message_key);
    return message ? message : "";
}

void kiln_af_refuse(af_err code, const char *format, ...)
{
    if (kiln_af_refused())
        return;
    kiln_af_this_call.error = code;
    char message[MESSAGE_BYTES];
    int used = snprintf(message, sizeof message, "%s: ", kiln_af_this_call.function);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, sizeof message - (size_t)used, format, arguments);
    va_end(arguments);
    replace_message(strdup(message));
}

/* Codes 303, 403 and 501 to 503 are never used: the Rust binding cannot represent them. */
static af_err translated(kiln_status status)
{
    switch (status) {
    case KILN_ERROR_ARGUMENT:
    case KILN_ERROR_FILE:
    case KILN_ERROR_SETTING:
        return AF_ERR_ARG;
    case KILN_ERROR_SHAPE:
    case KILN_ERROR_INDEX:
        return AF_ERR_SIZE;
    case KILN_ERROR_TYPE:
        return AF_ERR_TYPE;
    case KILN_ERROR_MEMORY:
        return AF_ERR_NO_MEM;
    case KILN_ERROR_NO_BACKEND:
    case KILN_ERROR_DEVICE:
        return AF_ERR_DRIVER;
    case KILN_ERROR_UNSUPPORTED:
        return AF_ERR_NOT_SUPPORTED;
    default:
        return AF_ERR_RUNTIME;
    }
}

void kiln_af_fail(void)
{
    /* Kiln's error is read in any case, or it would stand as the cause of the next. */
    kiln_status status = kiln_error_code();
    bool shows_shapes = status == KILN_ERROR_SHAPE || status == KILN_ERROR_INDEX;
    kiln_af_refuse(translated(status), "%s%s", kiln_error(),
                   shows_shapes ? " (shapes and axes are in the reverse of ArrayFire's order)" : "");
    if (kiln_af_switch("AF_PRINT_ERRORS"))
        fprintf(stderr, "%s\n", latest_message());
}

void af_get_last_error(char **message, dim_t *length)
{
    if (length)
        *length = (dim_t)strlen(latest_message());
    if (!message)
        return;
    *message = length && *length == 0 ? NULL : strdup(latest_message());
    replace_message(NULL);
}

const char *af_err_to_string(af_err code)
{
    static const struct {
        af_err code;
        const char *words;
    } names[] = {
        {AF_SUCCESS, "Success"},
        {AF_ERR_NO_MEM, "Out of memory"},
        {AF_ERR_DRIVER, "No working driver"},
        {AF_ERR_RUNTIME, "The computation failed"},
        {AF_ERR_INVALID_ARRAY, "Not an array"},
        {AF_ERR_ARG, "Bad argument"},
        {AF_ERR_SIZE, "Sizes do not fit"},
        {AF_ERR_TYPE, "Wrong element type"},
        {AF_ERR_DIFF_TYPE, "Element types differ"},
        {AF_ERR_BATCH, "Batches do not fit"},
        {AF_ERR_DEVICE, "The array is on another device"},
        {AF_ERR_NOT_SUPPORTED, "Not supported"},
        {AF_ERR_NOT_CONFIGURED, "Left out of this build"},
        {AF_ERR_NONFREE, "Needs a non-free part"},
        {AF_ERR_NO_DBL, "The device has no f64"},
        {AF_ERR_NO_GFX, "No graphics"},
        {AF_ERR_NO_HALF, "The device has no f16"},
        {AF_ERR_LOAD_LIB, "A library did not load"},
        {AF_ERR_LOAD_SYM, "A symbol is missing"},
        {AF_ERR_ARR_BKND_MISMATCH, "The array belongs to another backend"},
        {AF_ERR_INTERNAL, "Internal error"},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i].code == code)
            return names[i].words;
    return "Unknown error";
}

/* A message names its function and its cause, and never holds a stack trace. */
af_err af_set_enable_stacktrace(int enabled)
{
    (void)enabled;
    return AF_SUCCESS;
}
