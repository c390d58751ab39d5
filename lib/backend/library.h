/* The guard for a device library, such as CLBlast or cuBLAS. One can lack code for a card, or crash, although
 * the driver works, so it runs in the helper before it runs in the user's process.
 *
 * The library's owner writes a check, which uses the library on the calling thread's device and verifies the
 * values, and lists it by name in tools/probe/checks.c. Each use of the library then starts with
 * kiln_library_prove; on failure the caller takes the generated kernel, or passes the error on. */
#ifndef KILN_BACKEND_LIBRARY_H
#define KILN_BACKEND_LIBRARY_H

#include "backend/device.h"

typedef struct kiln_library_check {
    const char *name;
    kiln_status (*run)(void);
} kiln_library_check;

/* The helper's table, which ends with a NULL name. */
extern const kiln_library_check kiln_library_checks[];

/* Whether the check `name` passes on the device. If not, the error is KILN_ERROR_UNSUPPORTED and names the
 * library and the cause; wrap the call in kiln_failure_set_aside and kiln_failure_restore to fall back
 * quietly. `files` is NULL or a NULL-terminated list of the library's files, whose change voids the cached
 * verdict. Repeated calls take no lock. Inside the helper, and on a device with no driver, the answer is
 * always yes. It is yes too if the helper cannot share the device, as on a card in exclusive-process mode. */
kiln_status kiln_library_prove(kiln_device *device, const char *name, const char *const *files);

/* For the helper: from now on every library passes unprobed. */
void kiln_library_trust_all(void);

#endif
