/* Runs the system's C compiler, with no shell and no file of Kiln's on disk. */
#include "compiler.h"

#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The first errors are the ones that matter. */
enum { MAX_LOG_BYTES = 1 << 16 };

#ifdef KILN_LIBMVEC
#define VECTOR_MATHS " -DKILN_LIBMVEC -lmvec"
#else
#define VECTOR_MATHS ""
#endif

const char kiln_compiler_options[] =
    "-O2 -ftree-vectorize -ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv -fno-strict-aliasing "
    "-w "
    "-pipe -fPIC -shared -Wl,-z,defs -Wl,-Bsymbolic -o /proc/self/fd/3 -x c -" VECTOR_MATHS " -lm";

const char *kiln_compiler_name(void)
{
    const char *name = kiln_cpu.host->setting("KILN_CC");
    return name ? name : "cc";
}

int kiln_memory_file(const void *data, size_t bytes)
{
    /* The process's limit on file size holds here too, and passing it would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
        errno = EFBIG;
        return -1;
    }
    int file = kiln_descriptor_lift(memfd_create("kiln", MFD_CLOEXEC));
    for (size_t done = 0; file >= 0 && done < bytes;) {
        ssize_t written = pwrite(file, (const char *)data + done, bytes - done, (off_t)done);
        if (written < 0) {
            close(file);
            return -1;
        }
        done += (size_t)written;
    }
    return file;
}

/* The start of a file, terminated, from malloc; NULL on failure. */
static char *read_file(int file, size_t most, size_t *bytes)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return NULL;
    *bytes = (size_t)status.st_size < most ? (size_t)status.st_size : most;
    char *data = calloc(*bytes + 1, 1);
    if (data && pread(file, data, *bytes, 0) != (ssize_t)*bytes) {
        free(data);
        return NULL;
    }
    return data;
}

/* Linkers put the table of sections last. */
bool kiln_binary_is_whole(const kiln_binary *binary)
{
    ElfW(Ehdr) header;
    if (!binary->data || binary->bytes < sizeof header)
        return false;
    memcpy(&header, binary->data, sizeof header);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_DYN && header.e_shnum > 0 &&
           header.e_shoff <= binary->bytes &&
           (size_t)header.e_shnum * header.e_shentsize <= binary->bytes - header.e_shoff;
}

/* The command's words, in one allocation. KILN_CC is a path if such a file exists, and otherwise is split at
 * blanks, as "ccache gcc" needs. */
static char **command_words(void)
{
    const char *name = kiln_compiler_name();
    bool is_path = strchr(name, '/') && access(name, F_OK) == 0;
    size_t bytes = strlen(name) + strlen(kiln_cpu.isa->flags) + sizeof kiln_compiler_options + 1;
    char **words = malloc(bytes * sizeof *words + bytes);
    if (!words)
        return NULL;
    char *text = (char *)(words + bytes);
    (void)snprintf(text, bytes, "%s %s%s", name, kiln_cpu.isa->flags, kiln_compiler_options);
    char **word = words;
    if (is_path) {
        *word++ = text;
        text += strlen(name);
        *text++ = '\0';
    }
    char *rest = NULL;
    for (*word = strtok_r(text, " \t\r\n", &rest); *word; *word = strtok_r(NULL, " \t\r\n", &rest))
        word++;
    return words;
}

int kiln_compiler_start(kiln_compiler *compiler, const char *source)
{
    char **words = command_words();
    int input = kiln_memory_file(source, strlen(source));
    compiler->log = kiln_memory_file(NULL, 0);
    compiler->output = kiln_memory_file(NULL, 0);
    const int files[KILN_PROCESS_DESCRIPTORS] = {input, compiler->log, compiler->log, compiler->output};
    bool ready = words && words[0] && input >= 0 && compiler->log >= 0 && compiler->output >= 0;
    int error =
        ready ? kiln_process_start(&compiler->process, (const char *const *)words, NULL, files) : errno;
    if (input >= 0)
        close(input);
    if (error)
        kiln_compiler_close(compiler);
    free(words);
    return error;
}

bool kiln_compiler_finish(kiln_compiler *compiler, kiln_compiler_result *result)
{
    if (!kiln_process_wait(&compiler->process, 0))
        return false;
    size_t log_bytes = 0;
    result->log = read_file(compiler->log, MAX_LOG_BYTES, &log_bytes);
    result->binary.data = read_file(compiler->output, INT32_MAX, &result->binary.bytes);
    /* Where the host ignores SIGCHLD or collects every child there is no status, and silence stands for it.
     */
    bool succeeded = compiler->process.status == -1 ? log_bytes == 0 : compiler->process.status == 0;
    if (!succeeded || !kiln_binary_is_whole(&result->binary)) {
        free(result->binary.data);
        result->binary = (kiln_binary){0};
    }
    kiln_compiler_close(compiler);
    return true;
}

void kiln_compiler_signal(const kiln_compiler *compiler, int signal)
{
    /* Once the host has collected the process, its number may be someone else's. */
    siginfo_t unused;
    if (waitid(P_PID, (id_t)compiler->process.id, &unused, WEXITED | WNOHANG | WNOWAIT) == 0)
        kill(-compiler->process.id, signal);
}

void kiln_compiler_close(const kiln_compiler *compiler)
{
    if (compiler->log >= 0)
        close(compiler->log);
    if (compiler->output >= 0)
        close(compiler->output);
}
