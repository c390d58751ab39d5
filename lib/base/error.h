/* The calling thread's error: a code and a message, read through kiln_error() and kiln_error_code(). */
#ifndef KILN_BASE_ERROR_H
#define KILN_BASE_ERROR_H

#include <kiln/array.h>

/* Records an error and returns `code`. The arguments may include the current message. */
kiln_status kiln_fail(kiln_status code, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

/* For a NULL argument of `operation`. If the thread has an error that the user has not read, that is the
 * NULL's cause and it stands; otherwise this records one. Returns the code that stands. */
kiln_status kiln_fail_null(const char *operation) __attribute__((cold));

/* Records that the host is out of memory. */
kiln_status kiln_fail_memory(void) __attribute__((cold));

/* The latest error, for the library's own use: these do not count as the user reading it. */
kiln_status kiln_failure_code(void) __attribute__((cold));
const char *kiln_failure_message(void);

typedef struct kiln_failure {
    char *message;
    kiln_status code;
    bool unread;
} kiln_failure;

/* For work whose failures are recovered from and must not replace the user's error: set that aside first,
 * and afterwards restore it. Settling restores it if the work succeeded, and else lets the work's error
 * stand. */
kiln_failure kiln_failure_set_aside(void);
void kiln_failure_restore(kiln_failure saved);
void kiln_failure_settle(kiln_failure saved, bool succeeded);

#endif
