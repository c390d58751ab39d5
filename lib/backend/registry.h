/* The backends that this process has loaded, and the drivers that they found. Entries are added under one
 * lock and never removed. */
#ifndef KILN_BACKEND_REGISTRY_H
#define KILN_BACKEND_REGISTRY_H

#include "backend/device.h"
#include "backend/verdict.h"

/* The longest name of a backend, with its terminator. */
enum { KILN_BACKEND_NAME_BYTES = 32 };

/* Each that fails costs the guard a trial. */
enum { KILN_MAX_STAND_INS = 7 };

#define KILN_FORKED_REFUSAL                                                                                  \
    "its driver was started before fork(); use the cpu backend in the child, or start the child with exec"

typedef struct kiln_backend kiln_backend;

/* A source of devices: one driver, or the whole of a plugin that has none. */
typedef struct kiln_source {
    kiln_backend *backend;
    char *name, *label;                  /* NULL if there is no driver */
    char *stand_ins[KILN_MAX_STAND_INS]; /* the unused ones NULL */
    char *key;                           /* all that a verdict depends on; NULL for one that needs no probe */
    bool judged;                         /* `verdict` is known */
    bool reported;                       /* its faults have been logged */
    kiln_verdict verdict;

    int opener; /* the process in which its code first ran, or 0 */
    void *state;
    uint32_t device_count; /* 0 until it is open */
    kiln_device_info infos[KILN_MAX_DEVICES];
    kiln_device *devices[KILN_MAX_DEVICES];
    struct kiln_source *next;
} kiln_source;

struct kiln_backend {
    char name[KILN_BACKEND_NAME_BYTES];
    char *path;                /* NULL if there is no such plugin */
    const kiln_plugin *plugin; /* NULL if it did not load */
    /* A plugin that should load and does not is one source with that fault. */
    kiln_source *sources;
    kiln_backend *next;
};

/* Kiln's own backends, in the order of the documentation; NULL-terminated. */
extern const char *const kiln_own_backends[];

/* Everything below needs this lock. It is held while drivers are probed. */
void kiln_registry_lock(void);
void kiln_registry_unlock(void);

/* Whether `name` is one of Kiln's own backends or an installed plugin. Loads nothing, and needs no lock. */
bool kiln_backend_exists(const char *name);

/* Loads the plugin at first use and lists its drivers, running none. NULL only if memory ran out. */
kiln_backend *kiln_backend_get(const char *name);

/* The driver's own name for 0, and then its stand-ins' in turn; NULL past the last. */
const char *kiln_source_name(const kiln_source *source, uint32_t stand_in);

/* Runs the driver, or the stand-in of its verdict, in this process, unguarded, and fills in its devices. Does
 * nothing a second time. */
kiln_status kiln_source_open(kiln_source *source);

/* The same, and opens one device, or returns it if it is open. NULL with an error. */
kiln_device *kiln_source_device(kiln_source *source, uint32_t index);

/* The N of "backend:N" for a device: it counts the devices that the verdicts list, driver by driver. */
int kiln_source_number(const kiln_source *source, uint32_t index);

#endif
