/* ArrayFire's file of named arrays. It is native-endian and unpadded: a header, then for each array the
 * length of its key, the key, a record and the elements. */
#include "convention.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1 };

/* Kiln's limit on any array. */
#define MOST_BYTES ((size_t)1 << 61)

typedef struct __attribute__((packed)) header {
    uint8_t version;
    int32_t count;
} header;

typedef struct __attribute__((packed)) record {
    int64_t remaining; /* bytes after this field, to the end of the elements */
    uint8_t type;
    int64_t dims[AF_MAX_DIMS];
} record;
enum { DESCRIPTION_BYTES = sizeof(record) - sizeof(int64_t) };

typedef struct archive {
    FILE *file;
    const char *path;
    int64_t size;
    header header;
    int index;     /* of the array that a search stopped at, or the count */
    record record; /* of that array, whose elements are next in the file */
} archive;

static bool system_failure(const char *verb, const char *path)
{
    return REFUSE(AF_ERR_ARG, "cannot %s %s: %m", verb, path);
}

static bool damaged(const archive *a)
{
    return REFUSE(AF_ERR_ARG, "%s is cut short or damaged at array %d", a->path, a->index);
}

static bool read_header(archive *a)
{
    struct stat status;
    if (!a->file || fstat(fileno(a->file), &status) != 0)
        return system_failure("open", a->path);
    a->size = status.st_size;
    return REQUIRE(fread(&a->header, sizeof a->header, 1, a->file) == 1 &&
                       a->header.version == FORMAT_VERSION && a->header.count >= 0,
                   AF_ERR_ARG, "%s is not a file of af_save_array", a->path);
}

/* Reads a key and its record. */
static bool read_entry(archive *a, const char *key, bool *matches)
{
    int32_t length = 0;
    if (fread(&length, sizeof length, 1, a->file) != 1 || length < 0 || length > a->size)
        return damaged(a);
    *matches = key && strlen(key) == (size_t)length;
    for (int32_t i = 0; i < length; i++) {
        int letter = getc(a->file);
        *matches = *matches && letter == (unsigned char)key[i];
    }
    return (fread(&a->record, sizeof a->record, 1, a->file) == 1 &&
            a->record.remaining >= DESCRIPTION_BYTES &&
            a->record.remaining - DESCRIPTION_BYTES <= a->size - ftello(a->file)) ||
           damaged(a);
}

/* Stops at the first array with this key or this index, or after the last. */
static bool search(archive *a, const char *key, int64_t index)
{
    if (!read_header(a))
        return false;
    for (a->index = 0; a->index < a->header.count; a->index++) {
        bool matches = false;
        if (!read_entry(a, key, &matches))
            return false;
        if (matches || a->index == index)
            break;
        if (fseeko(a->file, a->record.remaining - DESCRIPTION_BYTES, SEEK_CUR) != 0)
            return system_failure("read", a->path);
    }
    return true;
}

static kiln_array *read_elements(archive *a)
{
    dim_t dims[AF_MAX_DIMS];
    memcpy(dims, (const char *)&a->record + offsetof(record, dims), sizeof dims);
    bool sound = a->record.type <= s8;
    kiln_dtype dtype = sound ? kiln_af_type((af_dtype)a->record.type) : KILN_U8;
    size_t bytes = kiln_dtype_size(dtype), span = bytes; /* were it not empty */
    for (int dim = 0; dim < AF_MAX_DIMS; dim++) {
        sound = sound && dims[dim] >= 0 && !__builtin_mul_overflow(span, dims[dim] ? dims[dim] : 1, &span) &&
                span < MOST_BYTES;
        bytes *= (size_t)dims[dim];
    }
    if (!(sound && bytes == (size_t)(a->record.remaining - DESCRIPTION_BYTES)) && !damaged(a))
        return NULL;
    void *elements = kiln_af_allocate(bytes);
    bool read = elements && (fread(elements, 1, bytes, a->file) == bytes || damaged(a));
    kiln_array *array = read ? kiln_af_from_host(elements, dtype, kiln_af_shape(AF_MAX_DIMS, dims)) : NULL;
    free(elements);
    return array;
}

static kiln_array *read_array(const char *path, const char *key, int64_t index)
{
    archive a = {.file = fopen(path, "rbe"), .path = path};
    bool found =
        search(&a, key, index) &&
        (key ? REQUIRE(a.index < a.header.count, AF_ERR_INVALID_ARRAY, "%s has no key \"%.200s\"", path, key)
             : REQUIRE(a.index < a.header.count, AF_ERR_ARG, "%s has %d arrays, and none of index %lld", path,
                       a.index, (dim_t)index));
    kiln_array *array = found ? read_elements(&a) : NULL;
    if (a.file)
        fclose(a.file);
    return array;
}

af_err af_read_array_index(af_array *out, const char *path, unsigned index)
{
    return ANSWER(out, GIVEN(path) ? read_array(path, NULL, index) : NULL);
}

af_err af_read_array_key(af_array *out, const char *path, const char *key)
{
    return ANSWER(out, GIVEN(path) && GIVEN(key) ? read_array(path, key, -1) : NULL);
}

static bool find_key(int *index, const char *path, const char *key)
{
    archive a = {.file = fopen(path, "rbe"), .path = path};
    bool searched = search(&a, key, -1);
    if (a.file)
        fclose(a.file);
    return searched && PUT(index, a.index < a.header.count ? a.index : -1);
}

af_err af_read_array_key_check(int *index, const char *path, const char *key)
{
    return CALL(GIVEN(path) && GIVEN(key) && find_key(index, path, key));
}

/* Writes an array where the file stands, and only then counts it, so a failure leaves the others readable. */
static bool add_entry(archive *a, const char *key, const kiln_array *x)
{
    size_t bytes = (size_t)kiln_size(x) * kiln_dtype_size(kiln_dtype_of(x));
    int32_t length = (int32_t)strnlen(key, INT32_MAX);
    record described = {(int64_t)bytes + DESCRIPTION_BYTES,
                        (uint8_t)kiln_af_type_for(kiln_dtype_of(x)),
                        {size_of(x, 0), size_of(x, 1), size_of(x, 2), size_of(x, 3)}};
    header counted = {FORMAT_VERSION, a->index + 1};
    void *elements = kiln_af_allocate(bytes);
    bool added = elements && kiln_to_host(x, elements, bytes) == KILN_OK &&
                 ((fseeko(a->file, a->index ? ftello(a->file) : (off_t)sizeof counted, SEEK_SET) == 0 &&
                   fwrite(&length, sizeof length, 1, a->file) == 1 && fputs(key, a->file) >= 0 &&
                   fwrite(&described, sizeof described, 1, a->file) == 1 &&
                   fwrite(elements, 1, bytes, a->file) == bytes && fseeko(a->file, 0, SEEK_SET) == 0 &&
                   fwrite(&counted, sizeof counted, 1, a->file) == 1 && fflush(a->file) == 0) ||
                  system_failure("write", a->path));
    free(elements);
    return added;
}

static bool append(archive *a, const char *key, const kiln_array *x)
{
    a->file = fopen(a->path, "r+be");
    if (!a->file)
        return system_failure("open", a->path);
    flock(fileno(a->file), LOCK_EX);
    bool added = search(a, NULL, -1) && add_entry(a, key, x);
    fclose(a->file);
    return added;
}

/* What was there stays until the new file is whole. A link keeps pointing at it, and it keeps its mode. */
static bool replace(archive *a, const char *key, const kiln_array *x, const struct stat *old)
{
    char *target = realpath(a->path, NULL), *draft = NULL;
    if (asprintf(&draft, "%s.%d.part", target ? target : a->path, gettid()) < 0)
        draft = NULL;
    a->file = draft ? fopen(draft, "wbxe") : NULL;
    bool saved = a->file ? add_entry(a, key, x) : system_failure("create", a->path);
    if (a->file) {
        if (old)
            fchmod(fileno(a->file), old->st_mode & ACCESSPERMS);
        bool synced = fsync(fileno(a->file)) == 0, closed = fclose(a->file) == 0 && synced;
        saved = saved && ((closed && rename(draft, target ? target : a->path) == 0) ||
                          system_failure("write", a->path));
        if (!saved)
            unlink(draft);
    }
    free(draft);
    free(target);
    return saved;
}

static bool save(int *index, const char *key, const kiln_array *x, const char *path, bool appending)
{
    if (!x || !GIVEN(index) || !GIVEN(key) || !GIVEN(path))
        return false;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return system_failure("open", path);
    archive a = {.path = path};
    return REQUIRE(!exists || S_ISREG(old.st_mode), AF_ERR_ARG, "%s is not a plain file", path) &&
           (appending && exists && old.st_size > 0 ? append(&a, key, x)
                                                   : replace(&a, key, x, exists ? &old : NULL)) &&
           PUT(index, a.index);
}

af_err af_save_array(int *index, const char *key, af_array array, const char *path, bool append)
{
    return CALL(save(index, key, value_of(array), path, append));
}
