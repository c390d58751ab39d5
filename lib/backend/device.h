/* An open device: a plugin, its state and its description. */
#ifndef KILN_BACKEND_DEVICE_H
#define KILN_BACKEND_DEVICE_H

#include "base/error.h"

#include <kiln/device.h>
#include <kiln/plugin.h>

#include <stdatomic.h>

/* A device's public properties, with room for the one string that its info does not hold. */
typedef struct kiln_description {
    kiln_device_properties properties;
    char selector[48];
} kiln_description;

struct kiln_device {
    const kiln_plugin *plugin;
    void *state; /* the first argument of the plugin's slots */
    kiln_device_info info;

    /* The rest belongs to lib/backend. */
    _Atomic(const char *) refusal; /* why the driver must not be called any more, or NULL */
    struct kiln_pool *pool;
    struct kiln_source *source;
    uint32_t index; /* among its driver's devices */
    kiln_description description;
    char *reason;
    _Atomic(struct kiln_proof *) proofs; /* what is known of device libraries */
    kiln_device *next;
};

/* The calling thread's device. The first call chooses one by the documented order; NULL with an error if
 * none works. Later calls cost a thread-local read. */
kiln_device *kiln_device_current(void);

/* These refuse a driver's device in a forked child, and one that was lost. */
kiln_status kiln_device_launch(kiln_device *device, void *function, const kiln_launch *launch);
kiln_status kiln_device_wait(kiln_device *device);

/* KILN_OK if the plugin's slots may be called; else the refusal, as an error. Code that calls a slot itself
 * checks this first. */
kiln_status kiln_device_check(kiln_device *device);

/* The same question, with no error: for freeing, which is simply skipped. */
static inline bool kiln_device_is_alive(kiln_device *device)
{
    return !atomic_load_explicit(&device->refusal, memory_order_acquire);
}

/* For after a slot has failed with `status`: gives the pool's memory back to the driver, if a lack of it can
 * be the cause. Returns whether the call is worth making again. */
bool kiln_device_make_room(kiln_device *device, kiln_status status);

/* The status of `call`, a slot for which the driver takes memory of its own and which has no effect when it
 * fails. On a full device it is made a second time. */
#define KILN_WITH_ROOM(device, call)                                                                         \
    __extension__({                                                                                          \
        kiln_failure saved_ = kiln_failure_set_aside();                                                      \
        kiln_status status_ = (call);                                                                        \
        if (status_ != KILN_OK && kiln_device_make_room(device, status_))                                    \
            status_ = (call);                                                                                \
        kiln_failure_settle(saved_, status_ == KILN_OK);                                                     \
        status_;                                                                                             \
    })

/* Passes on the status of a slot that waited for the queue. If the driver failed, queued results cannot be
 * trusted, so the device is lost from then on. */
kiln_status kiln_device_waited(kiln_device *device, kiln_status status);

/* Opens a device of an open driver; NULL with an error. The caller holds the registry's lock. */
kiln_device *kiln_device_create(struct kiln_source *source, uint32_t index);

/* `number` is the device's place among its backend's. The description points into `backend` and `info`. */
void kiln_description_fill(kiln_description *description, const char *backend, int number,
                           const kiln_device_info *info);

/* The words for kiln_device_kind. */
extern const char *const kiln_kind_words[KILN_DEVICE_CPU + 1];

#endif
