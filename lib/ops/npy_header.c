/* Reads and writes the dictionary of a .npy header: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4),
 * } */
#include "ops/npy_header.h"

#include "kernel/dtype.h"

#include <inttypes.h>
#include <string.h>

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
enum { HOST_ORDER = '<', OTHER_ORDER = '>' };
#else
enum { HOST_ORDER = '>', OTHER_ORDER = '<' };
#endif

static const char *const codes[KILN_DTYPE_COUNT] = {
    [KILN_BOOL] = "b1", [KILN_I8] = "i1",  [KILN_I16] = "i2", [KILN_I32] = "i4",  [KILN_I64] = "i8",
    [KILN_U8] = "u1",   [KILN_U16] = "u2", [KILN_U32] = "u4", [KILN_U64] = "u8",  [KILN_F16] = "f2",
    [KILN_F32] = "f4",  [KILN_F64] = "f8", [KILN_C64] = "c8", [KILN_C128] = "c16"};

static const char bad_shape[] = "its 'shape' is not a tuple of sizes";

/* Each of these skips white space, and then moves `*at` past what it reads if that is there. */
static bool take(const char **at, const char *word)
{
    *at += strspn(*at, " \t\r\n");
    bool found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

/* A quoted string of fewer than `size` bytes. */
static bool take_string(const char **at, char *string, size_t size)
{
    if (!take(at, "'") && !take(at, "\""))
        return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end || (size_t)(end - *at) >= size)
        return false;
    memcpy(string, *at, (size_t)(end - *at));
    string[end - *at] = '\0';
    *at = end + 1;
    return true;
}

static const char *parse_descr(const char **at, kiln_npy_header *header)
{
    char descr[32];
    if (take(at, "["))
        return "it holds records; save each field as an array of its own";
    if (!take_string(at, descr, sizeof descr))
        return "its 'descr' is not a type's code";
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    header->swapped = descr[0] == OTHER_ORDER;
    for (header->dtype = 0; header->dtype < KILN_DTYPE_COUNT; header->dtype++)
        if (strcmp(code, codes[header->dtype]) == 0)
            return NULL;
    if (code[0] == 'O')
        return "it holds Python objects; convert them to numbers before saving";
    if (code[0] && strchr("USMm", code[0]))
        return "it holds text or times; convert them to numbers before saving";
    if (code[0] == 'V')
        return "it holds raw bytes, as NumPy saves bfloat16; convert them to float32 before saving";
    if (strcmp(code, "f16") == 0 || strcmp(code, "c32") == 0)
        return "its 'descr' is of long double; convert it to float64 or complex128 before saving";
    return "its 'descr' is none of bool, int8 to uint64, float16 to float64, complex64 and complex128";
}

static const char *parse_order(const char **at, kiln_npy_header *header)
{
    header->fortran_order = take(at, "True");
    return header->fortran_order || take(at, "False") ? NULL : "its 'fortran_order' is not True or False";
}

static const char *parse_size(const char **at, int64_t *size)
{
    size_t digits = strspn(*at, "0123456789");
    *size = 0;
    for (size_t i = 0; i < digits; i++, ++*at)
        if (__builtin_mul_overflow(*size, 10, size) || __builtin_add_overflow(*size, **at - '0', size))
            return "a size in its 'shape' does not fit 64 bits";
    take(at, "L"); /* Python 2 marks long integers */
    return digits > 0 ? NULL : bad_shape;
}

static const char *parse_shape(const char **at, kiln_npy_header *header)
{
    header->shape = (kiln_shape){0};
    if (!take(at, "("))
        return bad_shape;
    while (!take(at, ")")) {
        if (header->shape.rank == KILN_MAX_RANK)
            return "its 'shape' has more than 8 dimensions";
        const char *fault = parse_size(at, &header->shape.size[header->shape.rank++]);
        if (fault)
            return fault;
        if (!take(at, ",") && **at != ')')
            return bad_shape;
    }
    return NULL;
}

const char *kiln_npy_header_parse(const char *text, kiln_npy_header *header)
{
    static const struct {
        const char *key;
        const char *(*parse)(const char **at, kiln_npy_header *header);
    } fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    static const char malformed[] = "its header is not a dictionary of 'descr', 'fortran_order' and 'shape'";
    const unsigned count = sizeof fields / sizeof *fields;
    unsigned seen = 0;
    if (!take(&text, "{"))
        return malformed;
    while (!take(&text, "}")) {
        char key[16];
        if (!take_string(&text, key, sizeof key) || !take(&text, ":"))
            return malformed;
        unsigned field = 0;
        while (field < count && strcmp(key, fields[field].key) != 0)
            field++;
        const char *fault = field < count ? fields[field].parse(&text, header) : malformed;
        if (fault)
            return fault;
        if (!take(&text, ",") && *text != '}')
            return malformed;
        seen |= 1u << field;
    }
    take(&text, "");
    return seen == (1u << count) - 1 && *text == '\0' ? NULL : malformed;
}

void kiln_npy_header_format(kiln_text *text, kiln_dtype dtype, const kiln_shape *shape)
{
    kiln_text_print(text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                    kiln_dtypes[dtype].size == 1 ? '|' : HOST_ORDER, codes[dtype]);
    for (int axis = 0; axis < shape->rank; axis++)
        kiln_text_print(text, "%s%" PRId64, axis ? ", " : "", shape->size[axis]);
    kiln_text_print(text, "%s), }", shape->rank == 1 ? "," : "");
}
