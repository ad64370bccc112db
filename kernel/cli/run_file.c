#include "kernel/cli/run_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel/cli/rank.h"
#include "kernel/system/process.h"
#include "kernel/system/scratch.h"
#include "kernel/system/sweeper.h"
#include "runtime/shared/json.h"

#define STARTS_PROGRAM "\\b(exec[lv]p?e?|posix_spawnp?) *\\("

enum { SIGNAL_STATUS_BASE = 128, CHUNK_BYTES = 1 << 16 };

// Signals
//
// One that is meant for the command goes to the worker, where the program may handle it. The
// request is interrupted only once the worker has ended.

static const int relayed_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

typedef struct {
    sigset_t signals;
    int interrupt_fd;
    atomic_int last_signal;
    pthread_t thread;
} Relay;

static void *relay_signals(void *data) {
    Relay *relay = data;
    for (siginfo_t info; TEMP_FAILURE_RETRY(sigwaitinfo(&relay->signals, &info)) > 0;) {
        if (info.si_signo == SIGCHLD && info.si_pid == getpid())
            break;
        Process worker = {.pid = process_foreground()};
        if (info.si_signo != SIGCHLD) {
            relay->last_signal = info.si_signo;
            if (worker.pid && info.si_code != SI_KERNEL) // A terminal's has reached it already.
                kill(worker.pid, info.si_signo);
        }
        if (relay->last_signal && (!worker.pid || process_has_ended(&worker)))
            eventfd_write(relay->interrupt_fd, 1);
    }
    return NULL;
}

// Call it before any thread starts. Signals wait until relay_start.
static void relay_prepare(Relay *relay) {
    *relay = (Relay){.interrupt_fd = eventfd(0, EFD_CLOEXEC)};
    sigemptyset(&relay->signals);
    sigaddset(&relay->signals, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(relayed_signals); i++)
        sigaddset(&relay->signals, relayed_signals[i]);
    pthread_sigmask(SIG_BLOCK, &relay->signals, NULL);
}

static void relay_start(Relay *relay) {
    pthread_create(&relay->thread, NULL, relay_signals, relay);
}

static void relay_stop(Relay *relay) {
    pthread_kill(relay->thread, SIGCHLD);
    pthread_join(relay->thread, NULL);
    close(relay->interrupt_fd);
}

// The signal that ended the cell from outside, or 0. Such an end has no report.
static int ending_signal(const Relay *relay, const Error *err) {
    if (err->status == -SIGPIPE || (err->status < 0 && sigismember(&relay->signals, -err->status)))
        return -err->status;
    return err->kind == ERROR_INTERRUPT ? relay->last_signal : 0;
}

// A shell stops its script only if the command dies of the signal too.
static void die_of(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

// Output

typedef struct {
    int rank; // As rank_join gives it.
    bool is_inside_line;
} Terminal;

// In one write, so that a launcher does not mix it with another rank's lines.
static void write_stream(void *self, StreamName stream, const char *bytes, size_t size) {
    Terminal *terminal = self;
    g_autoptr(GString) text = g_string_sized_new(size);
    for (size_t i = 0; i < size; i++) {
        if (stream == STREAM_STDERR && terminal->rank >= 0) {
            if (!terminal->is_inside_line)
                g_string_append_printf(text, "[rank %d] ", terminal->rank);
            terminal->is_inside_line = bytes[i] != '\n';
        }
        g_string_append_c(text, bytes[i]);
    }
    FILE *file = stream == STREAM_STDOUT ? stdout : stderr;
    fwrite(text->str, 1, text->len, file);
    fflush(file);
}

static void write_report(Terminal *terminal, const char *text) {
    g_autofree char *whole = g_strconcat(text, g_str_has_suffix(text, "\n") ? "" : "\n", NULL);
    write_stream(terminal, STREAM_STDERR, whole, strlen(whole));
}

// A frame is a passing view of work in progress.
static void show(void *terminal, const json_t *bundle, bool is_result G_GNUC_UNUSED,
                 const char *frame) {
    const char *text = json_get_string(json_object_get(bundle, "data"), "text/plain");
    if (!frame && *text)
        write_report(terminal, text);
}

// Running the file

// The file may be a pipe, or have no end, so no more is read than a cell can hold.
static char *read_code(const char *path, Error *err) {
    FILE *file = fopen(path, "re");
    g_autoptr(GString) code = g_string_new(NULL);
    char chunk[CHUNK_BYTES];
    for (size_t size;
         file && code->len <= SESSION_CELL_BYTES && (size = fread(chunk, 1, sizeof chunk, file));)
        g_string_append_len(code, chunk, (gssize)size);
    if (!file || ferror(file))
        error_set(err, ERROR_USAGE, "cannot read %s: %s", path, g_strerror(errno));
    else if (!code->len)
        error_set(err, ERROR_USAGE, "%s is empty", path);
    else if (g_str_has_prefix(code->str, "\xFF\xFE") || g_str_has_prefix(code->str, "\xFE\xFF"))
        error_set(err, ERROR_USAGE, "%s is in UTF-16; save it as UTF-8", path);
    if (file)
        fclose(file);
    bool ok = !err->kind && session_accepts(code->str, code->len, err);
    return ok ? g_string_free(g_steal_pointer(&code), false) : NULL;
}

typedef struct {
    const char *const *paths; // Or the one path of a built program, if there is no `code`.
    const char *code;         // Of the first.
    bool starts_programs;
} Sources;

// A program that starts others may start itself, so its argv[0] is a script that repeats the
// command.
static char *write_restarter(const char *folder, const Sources *sources, SessionSettings settings,
                             Error *err) {
    g_autofree char *icuda = g_file_read_link("/proc/self/exe", NULL);
    static const char *const levels[] = {
        [CHECK_OFF] = "off", [CHECK_DEFAULT] = "on", [CHECK_FULL] = "full"};
    const char *const start[] = {icuda, "run", "--check", levels[settings.check], NULL};
    const char *const *const lists[] = {start, sources->paths, settings.flags};
    g_autoptr(GString) script =
        g_string_new("#!/bin/sh\n" PROGRAM_RESTARTED_VARIABLE "=$PPID exec");
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const char *const *word = lists[i]; *word; word++) {
            g_autofree char *quoted = g_shell_quote(*word);
            g_string_append_printf(script, " %s", quoted);
        }
    }
    char *path = scratch_write(folder, "a.out", g_string_append(script, " -- \"$@\"\n")->str, err);
    if (path)
        chmod(path, S_IRWXU);
    return path;
}

static void run_in(Session *session, Frontend frontend, const Sources *sources,
                   SessionSettings settings, Error *err) {
    char *folder = sources->starts_programs ? scratch_make(NULL, err) : NULL;
    g_autofree char *restarter = folder ? write_restarter(folder, sources, settings, err) : NULL;
    g_autofree char *label = g_utf8_make_valid(sources->paths[0], -1);
    settings.program_name = restarter;
    bool is_ready = !err->kind && session_configure(session, settings, err);
    if (is_ready && !sources->code)
        session_run_built(session, frontend, sources->paths[0], err);
    else if (is_ready && sources->paths[1])
        session_run_sources(session, frontend, sources->paths, err);
    else if (is_ready)
        session_execute(session, frontend, sources->code, label, NULL, err);
    scratch_remove(folder);
}

// Returns the signal that ended it, or 0.
static int run_code(Terminal *terminal, const Sources *sources, SessionSettings settings,
                    Error *err) {
    Relay relay;
    sweeper_start();
    relay_prepare(&relay);
    Session *session = session_new(SESSION_COMMAND);
    relay_start(&relay);
    Frontend frontend = {.self = terminal,
                         .write = write_stream,
                         .show = show,
                         .interrupt_fd = relay.interrupt_fd,
                         .reserves_stdout = true};
    run_in(session, frontend, sources, settings, err);
    relay_stop(&relay);
    session_free(session);
    sweeper_stop();
    return ending_signal(&relay, err);
}

// A closed stream's number would go to a channel of ours, and the program would then write to that.
static Terminal open_terminal(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    return (Terminal){.rank = rank_join()};
}

// Clears `err`, and returns the exit status.
static int conclude(Terminal *terminal, int signal_number, Error *err) {
    if (signal_number)
        die_of(signal_number);
    // A program's own status is its answer, as it is from any command.
    if (err->kind && err->status <= 0) {
        g_autofree char *report =
            g_strconcat(error_name(err->kind), ": ", g_strchomp(err->message), NULL);
        write_report(terminal, report);
    }
    int status = err->status < 0 ? SIGNAL_STATUS_BASE - err->status
                 : err->status   ? err->status
                                 : err->kind != ERROR_NONE;
    error_clear(err);
    return status;
}

int run_files(const char *const *paths, SessionSettings settings) {
    Terminal terminal = open_terminal();
    Error err = {0};
    g_autofree char *first = NULL;
    Sources sources = {.paths = paths};
    for (; *paths; paths++) {
        g_autofree char *code = read_code(*paths, &err);
        if (!code)
            return conclude(&terminal, 0, &err);
        sources.starts_programs |= g_regex_match_simple(STARTS_PROGRAM, code, G_REGEX_RAW, 0);
        sources.code = first = first ? first : g_steal_pointer(&code);
    }
    return conclude(&terminal, run_code(&terminal, &sources, settings, &err), &err);
}

int run_built_file(const char *path, const char *const *arguments) {
    Terminal terminal = open_terminal();
    Error err = {0};
    SessionSettings settings = {(const char *[]){NULL}, arguments, .check = CHECK_DEFAULT};
    Sources sources = {.paths = (const char *[]){path, NULL}};
    return conclude(&terminal, run_code(&terminal, &sources, settings, &err), &err);
}
