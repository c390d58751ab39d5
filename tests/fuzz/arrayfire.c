/* The reader of ArrayFire's files. */
#include "readers.h"

#include <arrayfire.h>

#include <string.h>
#include <unistd.h>

/* The sample has fewer arrays, so one index lies past its end. */
enum { INDICES = 4 };

/* An array is no larger than its file, and can be read to its last element. A refusal names the file. */
static bool check_outcome(af_err error, af_array array, const char *path, size_t bytes)
{
    if (error != AF_SUCCESS) {
        char *message = NULL;
        af_get_last_error(&message, NULL);
        PROMISE((error == AF_ERR_ARG || error == AF_ERR_INVALID_ARRAY) && strstr(message, path));
        af_free_host(message);
        return false;
    }
    char *elements = malloc(bytes);
    PROMISE(af_get_data_ptr(elements, array) == AF_SUCCESS && af_release_array(array) == AF_SUCCESS);
    free(elements);
    return true;
}

bool fuzz_read_arrayfire(const char *data, size_t bytes)
{
    fuzz_file file = fuzz_file_holding(data, bytes);
    af_array array = NULL;
    bool readable[INDICES];
    for (unsigned index = 0; index < INDICES; index++) {
        af_err error = af_read_array_index(&array, file.path, index);
        readable[index] = check_outcome(error, array, file.path, bytes);
    }
    af_err error = af_read_array_key(&array, file.path, "last");
    bool found = check_outcome(error, array, file.path, bytes);
    int index = -1;
    error = af_read_array_key_check(&index, file.path, "last");
    PROMISE(!found || (error == AF_SUCCESS && index >= 0));
    PROMISE(index < 0 || index >= INDICES || readable[index] == found);
    close(file.descriptor);
    return found;
}

static void append_array(kiln_text *input, const char *key, af_dtype type, const int64_t *dims, int bytes)
{
    int32_t length = (int32_t)strlen(key);
    int64_t remaining = 1 + 4 * (int64_t)sizeof *dims + bytes;
    kiln_text_append(input, (const char *)&length, sizeof length);
    kiln_text_print(input, "%s", key);
    kiln_text_append(input, (const char *)&remaining, sizeof remaining);
    kiln_text_print(input, "%c", type);
    kiln_text_append(input, (const char *)dims, 4 * sizeof *dims);
    kiln_text_print(input, "%*s", bytes, "");
}

void fuzz_sample_arrayfire(kiln_text *input)
{
    kiln_text_print(input, "\1");
    kiln_text_append(input, (const char *)&(int32_t){3}, sizeof(int32_t));
    append_array(input, "first", c32, (int64_t[]){2, 1, 1, 2}, 32);
    append_array(input, "", b8, (int64_t[]){0, 1, 1, 1}, 0);
    append_array(input, "last", s16, (int64_t[]){1, 3, 2, 1}, 12);
}
