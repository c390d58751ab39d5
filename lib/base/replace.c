/* Replacing a file in one step. */
#include "base/replace.h"

#include "base/error.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static kiln_status fail_write(const kiln_replacement *file)
{
    return kiln_fail(KILN_ERROR_FILE, "%s: cannot write %s: %s", file->operation, file->path,
                     strerror(errno));
}

/* Not mkstemp, whose files are private whatever the user's umask says. */
static int create_neighbour(kiln_replacement *file)
{
    static atomic_uint serial;
    const char *slash = strrchr(file->target, '/');
    int folder = slash ? (int)(slash + 1 - file->target) : 0, descriptor;
    do {
        free(file->temporary);
        if (asprintf(&file->temporary, "%.*s.kiln-%ld-%u", folder, file->target, (long)getpid(), serial++) <
            0) {
            file->temporary = NULL;
            return -1;
        }
        descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor < 0 && errno == EEXIST);
    return descriptor;
}

static int open_destination(kiln_replacement *file)
{
    struct stat old;
    bool exists = stat(file->path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return open(file->path, O_WRONLY | O_CLOEXEC);
    if (exists ? access(file->path, W_OK) != 0 : errno != ENOENT)
        return -1;
    file->target = exists ? realpath(file->path, NULL) : strdup(file->path);
    int descriptor = file->target ? create_neighbour(file) : -1;
    if (descriptor >= 0 && exists)
        fchmod(descriptor, old.st_mode & 0777);
    return descriptor;
}

kiln_status kiln_replacement_open(kiln_replacement *file, const char *operation, const char *path)
{
    if (!path)
        return kiln_fail(KILN_ERROR_ARGUMENT, "%s: the path is NULL", operation);
    *file = (kiln_replacement){.operation = operation, .path = path};
    file->descriptor = open_destination(file);
    if (file->descriptor >= 0)
        return KILN_OK;
    kiln_status status = fail_write(file);
    free(file->target);
    free(file->temporary);
    return status;
}

kiln_status kiln_replacement_write(kiln_replacement *file, const void *data, size_t bytes)
{
    return kiln_write_all(file->descriptor, data, bytes) ? KILN_OK : fail_write(file);
}

kiln_status kiln_replacement_close(kiln_replacement *file, kiln_status status)
{
    if (status == KILN_OK && file->temporary && fsync(file->descriptor) != 0)
        status = fail_write(file);
    if (close(file->descriptor) != 0 && status == KILN_OK)
        status = fail_write(file);
    if (status == KILN_OK && file->temporary && rename(file->temporary, file->target) != 0)
        status = fail_write(file);
    if (status != KILN_OK && file->temporary)
        unlink(file->temporary);
    free(file->target);
    free(file->temporary);
    return status;
}
