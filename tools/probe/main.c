/* kiln-probe, the guard's helper; backend/probe.h describes its use.
 *
 * This process is the supervisor and runs no driver. It starts the trial in a child, keeps the deadline,
 * writes the verdict and kills whatever the driver has started. So the cause of a crash is known even to a
 * host that ignores SIGCHLD, a driver never holds the host's pipe, and nothing outlives a host that is
 * killed. */
#include "trial.h"

#include "backend/probe.h"
#include "base/system.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Enough of the driver's output for an assertion's message. */
enum { LAST_WORDS_BYTES = 200 };

typedef enum ending { TRIAL_ENDED, TRIAL_TIMED_OUT, HOST_LEFT } ending;

typedef struct supervision {
    pid_t child;
    int status;
    int output;   /* the child's stdout and stderr */
    int children; /* readable when a child changes state */
    char last_words[LAST_WORDS_BYTES + 1];
} supervision;

static _Noreturn void be_the_child(const trial_request *request, trial_record *record, int output)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    closefrom(KILN_PROBE_DESCRIPTOR);
    trial_run(request, record);
    _exit(0);
}

static bool start(supervision *watch, const trial_request *request, trial_record *record)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    watch->children = signalfd(-1, &signals, SFD_NONBLOCK);
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int output[2];
    if (watch->children < 0 || pipe(output) != 0 || (watch->child = fork()) < 0)
        return false;
    if (watch->child == 0)
        be_the_child(request, record, output[1]);
    watch->output = output[0];
    return fcntl(watch->output, F_SETFL, O_NONBLOCK) == 0;
}

/* Keeps the end of the output, as printable ASCII. One read can empty the pipe. */
static void hear(supervision *watch)
{
    static char heard[1 << 16];
    ssize_t count = read(watch->output, heard, sizeof heard);
    if (count <= 0)
        return;
    size_t fresh = count < LAST_WORDS_BYTES ? (size_t)count : LAST_WORDS_BYTES,
           had = strlen(watch->last_words);
    size_t kept = had < LAST_WORDS_BYTES - fresh ? had : LAST_WORDS_BYTES - fresh;
    memmove(watch->last_words, watch->last_words + had - kept, kept);
    const char *tail = heard + count - fresh;
    for (size_t i = 0; i < fresh; i++)
        watch->last_words[kept + i] = (char)(tail[i] >= ' ' && tail[i] <= '~' ? tail[i] : ' ');
    watch->last_words[kept + fresh] = '\0';
}

static ending supervise(supervision *watch, double deadline)
{
    for (;;) {
        struct signalfd_siginfo change;
        while (read(watch->children, &change, sizeof change) > 0)
            continue;
        bool ended = waitpid(watch->child, &watch->status, WNOHANG) == watch->child;
        hear(watch);
        double left = deadline - kiln_seconds();
        if (ended || left <= 0)
            return ended ? TRIAL_ENDED : TRIAL_TIMED_OUT;
        struct pollfd news[] = {
            {KILN_PROBE_DESCRIPTOR, 0, 0}, {watch->output, POLLIN, 0}, {watch->children, POLLIN, 0}};
        if (poll(news, 3, (int)(left * 1e3) + 1) > 0 && news[0].revents)
            return HOST_LEFT;
    }
}

/* For a trial that did not reach its end. */
static void condemn(trial_record *record, supervision *watch, ending end, double seconds, const char *suspect)
{
    kiln_fault event;
    if (end == TRIAL_TIMED_OUT)
        kiln_fault_print(event, "gave no answer in %g s (KILN_PROBE_TIMEOUT)", seconds);
    else if (WIFSIGNALED(watch->status))
        kiln_fault_print(event, "crashed (%s)", strsignal(WTERMSIG(watch->status)));
    else
        kiln_fault_print(event, "ended the process with status %d", WEXITSTATUS(watch->status));
    record->verdict.waited = end == TRIAL_TIMED_OUT ? seconds : 0;
    record->stage[sizeof record->stage - 1] = '\0';
    kiln_make_one_line(watch->last_words);
    bool spoke = *watch->last_words;
    kiln_fault_print(record->verdict.fault, "it %s while %.500s%s%s%s; update or remove this %s", event,
                     record->stage, spoke ? ", saying \"" : "", watch->last_words, spoke ? "\"" : "",
                     suspect);
}

/* A process that left the trial's group became a child of this one when its parent died. */
static void kill_orphans(void)
{
    glob_t files;
    if (glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &files) != 0)
        return;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char line[256] = "";
        int file = open(files.gl_pathv[i], O_RDONLY);
        const char *after_name = read(file, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
        close(file);
        if (after_name && strtol(after_name + strlen(") S"), NULL, 10) == getpid())
            kill((pid_t)strtol(line, NULL, 10), SIGKILL);
    }
    globfree(&files);
}

static void leave_nothing_behind(const supervision *watch)
{
    kill(-watch->child, SIGKILL);
    for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (reaped == 0) {
            kill_orphans();
            waitpid(-1, NULL, 0);
        }
    }
}

static bool has_working_device(const kiln_verdict *verdict)
{
    for (uint32_t i = 0; i < verdict->device_count && i < KILN_MAX_DEVICES; i++)
        if (!kiln_verdict_fault(verdict, i))
            return true;
    return false;
}

/* Tries the driver and then its stand-ins, under one deadline. If none works, the verdict is on the first. */
static bool try_in_turn(trial_request request, trial_record *record, double seconds)
{
    static kiln_verdict verdict;
    double deadline = kiln_seconds() + seconds;
    for (bool first = true, last = false; !last; first = false, request.stand_in++) {
        supervision watch = {0};
        memset(record, 0, sizeof *record);
        if (!start(&watch, &request, record))
            return false;
        ending end = supervise(&watch, deadline);
        if (!record->finished)
            condemn(record, &watch, end, seconds, request.check ? "library" : "driver");
        bool works = has_working_device(&record->verdict);
        if (first || works)
            verdict = record->verdict;
        verdict.waited = record->verdict.waited;
        verdict.seal = KILN_VERDICT_SEAL;
        last = works || end != TRIAL_ENDED || !record->has_next || verdict.device_count == 0;
        if (last && end != HOST_LEFT)
            kiln_write_all(KILN_PROBE_DESCRIPTOR, &verdict, sizeof verdict);
        leave_nothing_behind(&watch);
    }
    return true;
}

int main(int count, char **arguments)
{
    double seconds = count == 5 || count == 8 ? strtod(arguments[1], NULL) : 0;
    if (!(seconds > 0) || fcntl(KILN_PROBE_DESCRIPTOR, F_GETFD) < 0) {
        fputs("kiln-probe tests drivers for the Kiln library. Run `kiln info` to see what it finds.\n",
              stderr);
        return 2;
    }
    trial_request request = {arguments[2], arguments[3], arguments[4], arguments[5], 0, 0};
    if (request.check) {
        request.device = (uint32_t)strtoul(arguments[6], NULL, 10);
        request.stand_in = (uint32_t)strtoul(arguments[7], NULL, 10);
    }
    trial_record *record =
        mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return record != MAP_FAILED && try_in_turn(request, record, seconds) ? 0 : 1;
}
