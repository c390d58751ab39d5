/* Turns CUDA source into a shared object with g++: preprocesses it after dialect.hpp, finds the kernels in
 * the result, adds an entry for each, and compiles that. */
#include "simulator.h"

#include "base/process.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define GLOBAL_MARK "simulated_global"
#define BOUNDS_MARK "simulated_bounds"

/* A whole file from malloc, after `room` spare bytes and before a zero. */
static char *read_file(int file, size_t room, size_t *bytes)
{
    off_t length = lseek(file, 0, SEEK_END);
    char *data = length < 0 ? NULL : calloc(room + (size_t)length + 1, 1);
    if (data && pread(file, data + room, (size_t)length, 0) != length) {
        free(data);
        return NULL;
    }
    *bytes = (size_t)length;
    return data;
}

/* Runs g++ on `input`. Returns what it wrote, as read_file does; or NULL, and then its messages in `log`. */
static char *run(const char *const *arguments, const char *input, size_t room, size_t *bytes, char **log)
{
    int files[KILN_PROCESS_DESCRIPTORS];
    for (int i = 0; i < KILN_PROCESS_DESCRIPTORS; i++)
        files[i] = kiln_descriptor_lift(memfd_create("simulated", MFD_CLOEXEC));
    char *output = NULL;
    kiln_process compiler;
    if (pwrite(files[STDIN_FILENO], input, strlen(input), 0) >= 0 &&
        kiln_process_start(&compiler, arguments, NULL, files) == 0) {
        kiln_process_wait(&compiler, -1);
        if (lseek(files[STDERR_FILENO], 0, SEEK_END) == 0) /* the status is lost if SIGCHLD is ignored */
            output = read_file(files[3], room, bytes);
        else
            *log = read_file(files[STDERR_FILENO], 0, bytes);
    } else {
        *log = strdup("g++ does not start");
    }
    for (int i = 0; i < KILN_PROCESS_DESCRIPTORS; i++)
        close(files[i]);
    return output;
}

/* Past the parenthesis that closes the first one in `text`. */
static char *skip_parentheses(char *text)
{
    text += strcspn(text, "(");
    for (int depth = 0; *text;) {
        depth += (*text == '(') - (*text == ')');
        text++;
        if (depth == 0)
            break;
    }
    return text;
}

/* Writes the entry of the kernel whose declaration starts at `head`, and blanks the marks in that. */
static void add_entry(FILE *entries, char *head)
{
    memset(head, ' ', strlen(GLOBAL_MARK));
    char bound[256] = "SIMULATED_MAX_BLOCK";
    char *bounds = memmem(head, strcspn(head, "{;"), BOUNDS_MARK, strlen(BOUNDS_MARK));
    if (bounds) {
        char *start = bounds + strlen(BOUNDS_MARK), *end = skip_parentheses(start);
        (void)snprintf(bound, sizeof bound, "%.*s", (int)(end - start), start);
        memset(bounds, ' ', (size_t)(end - bounds));
    }
    char *end = head + strcspn(head, "(");
    while (end > head && isspace((unsigned char)end[-1]))
        end--;
    char *start = end;
    while (start > head && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    char name[NAME_MAX];
    (void)snprintf(name, sizeof name, "%.*s", (int)(end - start), start);
    (void)fprintf(entries,
                  "extern \"C\" __attribute__((visibility(\"default\"))) const simulated_kernel "
                  "simulated_kernel_%s = {\n"
                  "    simulated::signature<decltype(%s)>::run<%s>, simulated::prepare,\n"
                  "    simulated::signature<decltype(%s)>::bytes, %s};\n",
                  name, name, name, name, bound);
}

static char *with_entries(char *program)
{
    char *entries = NULL, *whole = NULL;
    size_t bytes = 0;
    FILE *stream = open_memstream(&entries, &bytes);
    if (!stream)
        return NULL;
    for (char *head = program; (head = strstr(head, GLOBAL_MARK));)
        add_entry(stream, head);
    if (fclose(stream) != 0 || asprintf(&whole, "%s\n%s", program, entries) < 0)
        whole = NULL;
    free(entries);
    return whole;
}

simulated_image *simulated_compile(const char *source, char **log)
{
    /* clang-format off */
    const char *watching = strstr(source, "volatile u") ? "-fsanitize=thread" : "-w";
    const char *const preprocess[] = {
        "g++", watching, "-E", "-std=c++17", "-w", "-nostdinc", "-include", SIMULATED_DIALECT,
        "-x", "c++", "-", "-o", "/dev/fd/3", NULL};
    /* Compiling takes longer than running, so nothing is optimised. Linking no start files leaves the .bss to
     * shared memory. */
    const char *const compile[] = {
        "g++", watching, "--param=tsan-distinguish-volatile=1", "--param=tsan-instrument-func-entry-exit=0",
        "-std=c++17", "-w", "-O0", "-pipe", "-fPIC", "-fvisibility=hidden", "-fno-exceptions",
        "-fno-asynchronous-unwind-tables", "-fno-threadsafe-statics", "-fsigned-char", "-ffp-contract=off",
        "-fsanitize=alignment,bounds,signed-integer-overflow,shift-exponent",
        "-shared", "-s", "-nostdlib", "-Wl,-z,defs",
        "-x", "c++-cpp-output", "-", "-o", "/dev/fd/3", "-lm", "-lc", "-lgcc", NULL};
    /* clang-format on */
    size_t bytes = 0;
    char *program = run(preprocess, source, 0, &bytes, log);
    char *whole = program ? with_entries(program) : NULL;
    simulated_image *image =
        whole ? (simulated_image *)run(compile, whole, sizeof *image, &bytes, log) : NULL;
    if (image)
        image->bytes = (unsigned)bytes;
    free(whole);
    free(program);
    return image;
}
