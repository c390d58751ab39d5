/* What the guard has found out about a driver, and the disk cache's memory of it. */
#ifndef KILN_BACKEND_VERDICT_H
#define KILN_BACKEND_VERDICT_H

#include <kiln/plugin.h>

/* The most devices of one driver that are used. */
enum { KILN_MAX_DEVICES = 16 };

/* One line: what failed, the versions and the remedy. Empty if nothing failed. */
typedef char kiln_fault[1024];

/* Plain data: it crosses the helper's pipe and is stored as it is. */
typedef struct kiln_verdict {
    uint32_t seal; /* KILN_VERDICT_SEAL in a record from the helper */
    uint32_t device_count;
    uint32_t stand_in; /* which of the driver's stand-ins this is about, from 1; 0 for the driver itself */
    double waited;     /* the seconds that ran out, or 0 if the driver answered */
    double reached;    /* when, by kiln_seconds */
    kiln_fault fault;  /* of the driver as a whole, which condemns its devices too */
    struct {
        kiln_device_info info;
        kiln_fault fault;
    } devices[KILN_MAX_DEVICES];
} kiln_verdict;

#define KILN_VERDICT_SEAL (0x4b000000U + KILN_PLUGIN_INTERFACE + (uint32_t)(sizeof(kiln_verdict) << 8))

void kiln_fault_print(kiln_fault fault, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Whether a record from the helper or the cache is safe to read: a driver may have written over it. */
bool kiln_verdict_is_well_formed(const kiln_verdict *verdict);

/* Why a device cannot be used, or NULL if it works. */
const char *kiln_verdict_fault(const kiln_verdict *verdict, uint32_t index);

/* All that a verdict on the driver depends on, as text for the caller to free. NULL if memory ran out. */
char *kiln_verdict_key(const char *plugin_path, const kiln_driver *driver);

/* Whether the cache has a verdict that still stands. */
bool kiln_verdict_recall(const char *key, kiln_verdict *verdict);
void kiln_verdict_store(const char *key, const kiln_verdict *verdict);

/* Brackets the start of a driver in this process. If that fails, or the process dies before the end, the
 * verdict no longer stands. */
int kiln_verdict_begin_start(const char *key);
void kiln_verdict_end_start(const char *key, int start, bool worked);

#endif
