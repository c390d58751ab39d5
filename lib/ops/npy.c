/* Loading and saving .npy files: the magic string, a version, the header's length, the header, then elements.
 */
#include <kiln/io.h>

#include "base/error.h"
#include "base/replace.h"
#include "ops/host.h"
#include "ops/npy_header.h"
#include "ops/subscript.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char magic[] = "\x93NUMPY";

enum {
    MAGIC_BYTES = sizeof magic - 1,
    /* NumPy's own limit. The header of any array that Kiln can hold takes under 256 bytes. */
    MOST_HEADER_BYTES = 10000,
    /* Elements begin on a multiple of this. */
    DATA_ALIGNMENT = 64,
    /* Elements pass through a buffer that stays in the cache, so a file needs no second copy in memory. */
    CHUNK_BYTES = 1 << 20
};

typedef struct reader {
    const char *path;
    FILE *file;
} reader;

static kiln_status fail_file(const reader *in, const char *fault)
{
    return kiln_fail(KILN_ERROR_FILE, "load_npy: cannot read %s: %s", in->path, fault);
}

static kiln_status read_bytes(const reader *in, void *data, size_t bytes)
{
    if (fread(data, 1, bytes, in->file) == bytes)
        return KILN_OK;
    return fail_file(in, ferror(in->file) ? strerror(errno) : "it is cut short");
}

static kiln_status read_header_length(const reader *in, size_t *length)
{
    uint8_t start[MAGIC_BYTES + 2] = {0}, digits[4] = {0};
    size_t found = fread(start, 1, sizeof start, in->file);
    if (ferror(in->file) || found == 0)
        return fail_file(in, ferror(in->file) ? strerror(errno) : "it is empty");
    if (memcmp(start, "PK", 2) == 0)
        return fail_file(in, "it is a zip archive, such as .npz; unzip it and load one of its .npy files");
    if (memcmp(start, magic, MAGIC_BYTES) != 0)
        return fail_file(in, "it is not a .npy file; write one with numpy.save");
    if (found < sizeof start)
        return fail_file(in, "it is cut short");
    int version = start[MAGIC_BYTES];
    if (version < 1 || version > 3 || start[MAGIC_BYTES + 1] != 0)
        return fail_file(in, "its version is not 1.0, 2.0 or 3.0");
    kiln_status status = read_bytes(in, digits, version == 1 ? 2 : 4);
    *length = digits[0] | (size_t)digits[1] << 8 | (size_t)digits[2] << 16 | (size_t)digits[3] << 24;
    return status == KILN_OK && *length > MOST_HEADER_BYTES
               ? fail_file(in, "its header is longer than the limit of 10,000 bytes, which only records need")
               : status;
}

/* Refuses a shape that the file is too short for, before any memory is taken for it. */
static kiln_status check_size(const reader *in, const kiln_npy_header *header)
{
    if (kiln_shape_check("load_npy", &header->shape, header->dtype) != KILN_OK)
        return fail_file(in, "its 'shape' is too large for any array");
    struct stat about;
    if (fstat(fileno(in->file), &about) != 0 || !S_ISREG(about.st_mode))
        return KILN_OK;
    int64_t needed = kiln_shape_count(&header->shape) * kiln_dtypes[header->dtype].size;
    int64_t found = about.st_size - ftello(in->file);
    if (found >= needed)
        return KILN_OK;
    return kiln_fail(
        KILN_ERROR_FILE,
        "load_npy: cannot read %s: it is cut short; %s %s takes %" PRId64 " bytes, and it has %" PRId64,
        in->path, kiln_dtype_name(header->dtype), kiln_shape_text(&header->shape).text, needed, found);
}

static kiln_status read_header(const reader *in, kiln_npy_header *header)
{
    char text[MOST_HEADER_BYTES + 1];
    size_t length = 0;
    if (read_header_length(in, &length) != KILN_OK || read_bytes(in, text, length) != KILN_OK)
        return kiln_failure_code();
    text[length] = '\0';
    const char *fault = kiln_npy_header_parse(text, header);
    return fault ? fail_file(in, fault) : check_size(in, header);
}

static void swap_bytes(uint8_t *data, size_t bytes, size_t width)
{
    for (uint8_t *number = data; number < data + bytes; number += width) {
        for (size_t low = 0, high = width - 1; low < high; low++, high--) {
            uint8_t byte = number[low];
            number[low] = number[high];
            number[high] = byte;
        }
    }
}

static size_t chunk_of(size_t remaining)
{
    return remaining < CHUNK_BYTES ? remaining : CHUNK_BYTES;
}

static kiln_status read_elements(const reader *in, kiln_node *node, bool swapped)
{
    size_t bytes = (size_t)node->count * kiln_dtypes[node->dtype].size;
    uint8_t *chunk = malloc(CHUNK_BYTES);
    kiln_status status = chunk ? KILN_OK : kiln_fail_memory();
    for (size_t done = 0; chunk && status == KILN_OK && done < bytes; done += CHUNK_BYTES) {
        size_t size = chunk_of(bytes - done);
        status = read_bytes(in, chunk, size);
        if (status == KILN_OK && swapped)
            swap_bytes(chunk, size, kiln_dtypes[kiln_dtype_part(node->dtype)].size);
        if (status == KILN_OK)
            status = kiln_host_write(node, done, chunk, size);
    }
    free(chunk);
    return status;
}

static kiln_node *read_array(const reader *in)
{
    kiln_npy_header header = {0};
    kiln_device *device = read_header(in, &header) == KILN_OK ? kiln_device_current() : NULL;
    if (!device)
        return NULL;
    /* A column-major array is the transpose of a row-major one. */
    kiln_shape shape = header.shape;
    for (int axis = 0; header.fortran_order && axis < shape.rank; axis++)
        shape.size[axis] = header.shape.size[shape.rank - 1 - axis];
    kiln_node *node = kiln_node_allocate(device, header.dtype, &shape);
    if (node && read_elements(in, node, header.swapped) != KILN_OK) {
        kiln_node_release(node);
        return NULL;
    }
    return header.fortran_order ? kiln_transposed(node) : node;
}

kiln_array *kiln_load_npy(const char *path)
{
    reader in = {path ? path : "NULL", path ? fopen(path, "rbe") : NULL};
    if (!in.file) {
        if (path)
            fail_file(&in, strerror(errno));
        else
            kiln_fail(KILN_ERROR_ARGUMENT, "load_npy: the path is NULL");
        return NULL;
    }
    kiln_node *node = read_array(&in);
    fclose(in.file);
    return kiln_result(node);
}

static kiln_status write_header(kiln_replacement *out, const kiln_node *node)
{
    enum { START_BYTES = MAGIC_BYTES + 4 };
    kiln_text text = {0};
    kiln_text_print(&text, "%s%c%c..", magic, 1, 0);
    kiln_npy_header_format(&text, node->dtype, &node->shape);
    kiln_text_print(&text, "%*s\n", (int)(DATA_ALIGNMENT - 1 - text.length % DATA_ALIGNMENT), "");
    size_t bytes = text.length;
    char *header = kiln_text_take(&text);
    if (!header)
        return kiln_failure_code();
    header[START_BYTES - 2] = (char)((bytes - START_BYTES) & 0xff);
    header[START_BYTES - 1] = (char)((bytes - START_BYTES) >> 8);
    kiln_status status = kiln_replacement_write(out, header, bytes);
    free(header);
    return status;
}

static kiln_status write_array(kiln_replacement *out, const kiln_node *node)
{
    size_t width = kiln_dtypes[node->dtype].size, bytes = (size_t)node->count * width;
    void *chunk = malloc(CHUNK_BYTES);
    kiln_status status = chunk ? write_header(out, node) : kiln_fail_memory();
    for (size_t done = 0; status == KILN_OK && done < bytes; done += CHUNK_BYTES) {
        size_t size = chunk_of(bytes - done);
        status =
            kiln_buffer_read(node->storage.buffer, (size_t)node->storage.offset * width + done, chunk, size);
        if (status == KILN_OK)
            status = kiln_replacement_write(out, chunk, size);
    }
    free(chunk);
    return status;
}

kiln_status kiln_save_npy(const char *path, const kiln_array *array)
{
    kiln_node *node = kiln_eval_contiguous(kiln_handle_node("save_npy", array));
    if (!node)
        return kiln_failure_code();
    kiln_replacement out;
    kiln_status status = kiln_replacement_open(&out, "save_npy", path);
    if (status == KILN_OK)
        status = kiln_replacement_close(&out, write_array(&out, node));
    kiln_node_release(node);
    return status;
}
