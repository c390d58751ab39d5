/* Stands between one thread and the kernel's file operations. A seccomp filter sees the calls that stdio and
 * the dynamic loader make too, which no symbol could be put in front of. */
#include "child.h"
#include "inject.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* clang-format off */
static const unsigned calls[] = {
    SYS_openat, SYS_close, SYS_read, SYS_pread64, SYS_write, SYS_pwrite64, SYS_lseek, SYS_fsync, SYS_ftruncate,
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_getdents64, SYS_fchmod, SYS_flock, SYS_utimensat, SYS_mkdirat,
    SYS_renameat, SYS_renameat2, SYS_unlinkat, SYS_faccessat, SYS_readlinkat, SYS_memfd_create,
#ifdef SYS_rename
    SYS_rename, SYS_unlink, SYS_mkdir, SYS_access, SYS_readlink,
#endif
};
/* clang-format on */
enum { CALLS = sizeof calls / sizeof *calls };

static int listener;
static pid_t watched;
static sem_t listening;

static void answer(const struct seccomp_notif *call, struct seccomp_notif_resp *reply)
{
    bool own = (pid_t)call->pid == watched; /* a compiler inherits the filter */
    if (own && inject_strikes(INJECT_DEATH))
        kill(getpid(), SIGKILL);
    if (!own || !inject_strikes(INJECT_FILE)) {
        reply->flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        return;
    }
    /* Linux frees a descriptor even if closing it fails. */
    if (call->data.nr == SYS_close)
        close((int)call->data.args[0]);
    reply->error = call->data.nr == SYS_write ? -ENOSPC : -EIO;
}

static void *listen_for_calls(void *unused)
{
    sem_wait(&listening);
    while (listener >= 0) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            continue;
        struct seccomp_notif_resp reply = {.id = call.id};
        answer(&call, &reply);
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
    }
    return unused;
}

static bool watch_files(void)
{
    struct sock_filter filter[CALLS + 3] = {
        [0] = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [CALLS + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        [CALLS + 2] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)};
    for (int i = 0; i < CALLS; i++)
        filter[1 + i] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], (uint8_t)(CALLS - i), 0);
    pthread_t thread;
    watched = gettid();
    ENSURE(sem_init(&listening, 0, 0) == 0 && pthread_create(&thread, NULL, listen_for_calls, NULL) == 0);
    pthread_detach(thread);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){CALLS + 3, filter});
    sem_post(&listening);
    return listener >= 0;
}

static int (*watched_body)(void);

static void *run_watched(void *status)
{
    *(int *)status = watch_files() ? watched_body() : EXIT_FAILURE;
    return NULL;
}

/* The main thread stays free of the filter, for a leak checker, which stops the listener while it reads
 * files. */
static int run_in_thread(void)
{
    pthread_t thread;
    int status = EXIT_FAILURE;
    ENSURE(pthread_create(&thread, NULL, run_watched, &status) == 0 && pthread_join(thread, NULL) == 0);
    return status;
}

int inject_status_of_watched_child(int (*body)(void))
{
    watched_body = body;
    return status_of_child(run_in_thread);
}

static int succeed(void)
{
    return EXIT_SUCCESS;
}

bool inject_files_work(void)
{
    return inject_status_of_watched_child(succeed) == EXIT_SUCCESS;
}
