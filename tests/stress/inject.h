/* Makes the host's allocations, the calls to a device's plugin, or file operations fail from a chosen one on.
 */
#ifndef KILN_TESTS_STRESS_INJECT_H
#define KILN_TESTS_STRESS_INJECT_H

#include <kiln.h>

typedef enum inject_kind {
    INJECT_ALLOCATION,
    INJECT_PLUGIN,
    INJECT_FILE,
    INJECT_DEATH /* the process is killed in place of a file operation */
} inject_kind;

/* Whether the kernel lets a process watch its own file operations, as Linux does from 5.5. */
bool inject_files_work(void);

/* As status_of_child, for a `body` that injects one of the last two kinds. */
int inject_status_of_watched_child(int (*body)(void));

/* Spares `spared` calls, and fails the next; or all from there on, if `lasting`. */
void inject_begin(inject_kind kind, long spared, bool lasting);

/* Returns whether any call was failed. */
bool inject_end(void);

/* Counts a call of that kind, and says whether it is to fail. */
bool inject_strikes(inject_kind kind);

#endif
