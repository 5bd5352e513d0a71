/* A library for LD_PRELOAD that makes one call of slabmill go wrong. It sees the calls that concern
 * files below the working directory, and is set up by the environment:
 *
 *   RIG_ACTION  fail             the call fails with EIO
 *               quota            a write is cut short, and all later ones fail with EDQUOT
 *               kill             the process dies before the call, or halfway through a write
 *               USR1, TERM, INT  the process gets that signal
 *               hold             the process makes the file RIG_GATE, and waits until that is gone
 *               await            unless RIG_GATE is there, it makes it and waits for USR1
 *   RIG_CALLS   the kinds of calls that count: read, write, reserve, close, sync, rename, mkdir,
 *               remove
 *   RIG_PATH    only paths that contain this count
 *   RIG_RANK    the rank that acts; default 0
 *   RIG_AT      the call at which it does, from 1
 *   RIG_LOG     a file that gets "RANK KIND PATH" for each call that counts
 *   RIG_TRACE   a file that gets "RANK OFFSET BYTES PATH" for each write, whether it counts or not
 *   RIG_SYSTEM  what the file system says it is: nfs, lustre, gpfs
 *   RIG_LACKS   what the file system cannot do: locks, exchange, fallocate
 *   RIG_SLOW    if set, each read seems to take a second
 *
 * Syncs are counted but not made, as no test cuts the power. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

typedef enum { PROCEED, FAIL, HALVE, HALVE_AND_DIE } verdict;

static char folder[PATH_MAX]; /* empty in other programs, such as mpirun */
static long rank, counted, seconds_added;
static bool over_quota, written[1024];

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static long number(const char *name)
{
    return strtol(setting(name), NULL, 10);
}

static bool lists(const char *name, const char *word)
{
    return *folder && strstr(setting(name), word);
}

__attribute__((constructor)) static void begin(void)
{
    if (strcmp(program_invocation_short_name, "slabmill") != 0) return;
    if (!getcwd(folder, sizeof folder)) abort();
    rank = number("OMPI_COMM_WORLD_RANK");
}

static void note(const char *kind, const char *path)
{
    FILE *log = *setting("RIG_LOG") ? fopen(setting("RIG_LOG"), "a") : NULL;
    if (!log) return;
    fprintf(log, "%ld %s %s\n", rank, kind, path);
    fclose(log);
}

static void hold(void)
{
    REAL(close)(creat(setting("RIG_GATE"), 0666));
    while (access(setting("RIG_GATE"), F_OK) == 0) usleep(2000);
}

static struct sigaction own_handling;
static volatile sig_atomic_t signalled;

static void pass_on(int signal_number)
{
    own_handling.sa_handler(signal_number);
    signalled = 1;
}

static void await_signal(void)
{
    if (access(setting("RIG_GATE"), F_OK) == 0) return;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = pass_on, .sa_flags = SA_RESTART},
              &own_handling);
    REAL(close)(creat(setting("RIG_GATE"), 0666));
    while (!signalled) usleep(2000);
}

static verdict fail_with(int cause)
{
    errno = cause;
    return FAIL;
}

static verdict act(bool writes)
{
    const char *action = setting("RIG_ACTION");
    if (strcmp(action, "fail") == 0) return fail_with(EIO);
    if (strcmp(action, "quota") == 0) {
        over_quota = true;
        return writes ? HALVE : fail_with(EDQUOT);
    }
    if (strcmp(action, "kill") == 0 && writes) return HALVE_AND_DIE;
    if (strcmp(action, "kill") == 0) raise(SIGKILL);
    if (strcmp(action, "USR1") == 0) raise(SIGUSR1);
    if (strcmp(action, "TERM") == 0) raise(SIGTERM);
    if (strcmp(action, "INT") == 0) raise(SIGINT);
    if (strcmp(action, "hold") == 0) hold();
    if (strcmp(action, "await") == 0) await_signal();
    return PROCEED;
}

static bool is_watched(const char *path)
{
    const size_t length = strlen(folder);
    return length && strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

/* Fills `path`, which holds PATH_MAX zeros. */
static bool is_watched_file(int fd, char *path)
{
    char link[40];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return *folder && readlink(link, path, PATH_MAX - 1) > 0 && is_watched(path);
}

static verdict judge(const char *kind, const char *path)
{
    if (!is_watched(path)) return PROCEED;
    const size_t length = strlen(folder);
    const bool writes = strcmp(kind, "write") == 0;
    if (strcmp(kind, "read") == 0 && *setting("RIG_SLOW")) seconds_added++;
    if (over_quota && (writes || strcmp(kind, "reserve") == 0)) return fail_with(EDQUOT);
    if (!lists("RIG_CALLS", kind) || !strstr(path + length, setting("RIG_PATH"))) return PROCEED;
    const int before = errno;
    note(kind, path[length] ? path + length + 1 : ".");
    errno = before;
    return rank == number("RIG_RANK") && ++counted == number("RIG_AT") ? act(writes) : PROCEED;
}

static verdict judge_file(const char *kind, int fd)
{
    char path[PATH_MAX] = "";
    return is_watched_file(fd, path) ? judge(kind, path) : PROCEED;
}

static void trace(int fd, const struct iovec *parts, int count, off_t offset)
{
    char path[PATH_MAX] = "";
    if (!*setting("RIG_TRACE") || !is_watched_file(fd, path)) return;
    size_t bytes = 0;
    for (int i = 0; i < count; i++) bytes += parts[i].iov_len;
    FILE *log = fopen(setting("RIG_TRACE"), "a");
    if (!log) abort();
    fprintf(log, "%ld %lld %zu %s\n", rank,
            (long long)(offset < 0 ? lseek(fd, 0, SEEK_CUR) : offset), bytes,
            path + strlen(folder) + 1);
    fclose(log);
}

static bool *written_flag(int fd)
{
    static bool spare;
    return fd >= 0 && (size_t)fd < sizeof written ? &written[fd] : &spare;
}

/* An offset of -1 is the file's position. */
static ssize_t put(int fd, const struct iovec *parts, int count, off_t offset)
{
    trace(fd, parts, count, offset);
    const verdict v = judge_file("write", fd);
    *written_flag(fd) = true;
    if (v == FAIL) return -1;
    if (v == PROCEED) return pwritev2(fd, parts, count, offset, 0);
    const struct iovec half = {parts->iov_base, parts->iov_len / 2};
    const ssize_t done = pwritev2(fd, &half, 1, offset, 0);
    if (v == HALVE_AND_DIE) raise(SIGKILL);
    return done;
}

ssize_t pwrite(int fd, const void *data, size_t bytes, off_t offset)
{
    return put(fd, &(struct iovec){(void *)data, bytes}, 1, offset);
}

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    return put(fd, parts, count, offset);
}

ssize_t write(int fd, const void *data, size_t bytes)
{
    return put(fd, &(struct iovec){(void *)data, bytes}, 1, -1);
}

ssize_t writev(int fd, const struct iovec *parts, int count)
{
    return put(fd, parts, count, -1);
}

/* As on file systems that cannot copy, so that a copy is made of writes that can be broken. */
ssize_t copy_file_range(int in, off64_t *in_at, int out, off64_t *out_at, size_t bytes,
                        unsigned flags)
{
    if (!lists("RIG_CALLS", "write"))
        return REAL(copy_file_range)(in, in_at, out, out_at, bytes, flags);
    errno = EXDEV;
    return -1;
}

ssize_t pread(int fd, void *data, size_t bytes, off_t offset)
{
    return judge_file("read", fd) == FAIL ? -1 : REAL(pread)(fd, data, bytes, offset);
}

ssize_t preadv(int fd, const struct iovec *parts, int count, off_t offset)
{
    return judge_file("read", fd) == FAIL ? -1 : REAL(preadv)(fd, parts, count, offset);
}

int fallocate(int fd, int mode, off_t offset, off_t bytes)
{
    if (lists("RIG_LACKS", "fallocate")) return errno = EOPNOTSUPP, -1;
    return judge_file("reserve", fd) == FAIL ? -1 : REAL(fallocate)(fd, mode, offset, bytes);
}

/* Network file systems report a lost write as the file is closed. */
int close(int fd)
{
    const bool fails = *written_flag(fd) && judge_file("close", fd) == FAIL;
    const int cause = errno;
    *written_flag(fd) = false;
    const int outcome = REAL(close)(fd);
    return fails ? errno = cause, -1 : outcome;
}

int fsync(int fd)
{
    return judge_file("sync", fd) == FAIL ? -1 : 0;
}

int fdatasync(int fd)
{
    return fsync(fd);
}

int syncfs(int fd)
{
    return fsync(fd);
}

int rename(const char *from, const char *to)
{
    return judge("rename", to) == FAIL ? -1 : REAL(rename)(from, to);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    if (lists("RIG_LACKS", "exchange")) return errno = EINVAL, -1;
    if (judge("rename", to) == FAIL) return -1;
    return REAL(renameat2)(from_folder, from, to_folder, to, flags);
}

int mkdir(const char *path, mode_t mode)
{
    const bool fails = access(path, F_OK) != 0 && judge("mkdir", path) == FAIL;
    return fails ? -1 : REAL(mkdir)(path, mode);
}

int unlink(const char *path)
{
    const bool fails = access(path, F_OK) == 0 && judge("remove", path) == FAIL;
    return fails ? -1 : REAL(unlink)(path);
}

int fcntl(int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    const bool locks = command == F_OFD_SETLK || command == F_OFD_SETLKW || command == F_SETLK ||
                       command == F_SETLKW;
    if (locks && lists("RIG_LACKS", "locks") && is_watched_file(fd, (char[PATH_MAX]){0}))
        return errno = ENOSYS, -1;
    return REAL(fcntl)(fd, command, argument);
}

int flock(int fd, int operation);
int flock(int fd, int operation)
{
    return lists("RIG_LACKS", "locks") ? errno = ENOSYS, -1 : REAL(flock)(fd, operation);
}

int statfs(const char *path, struct statfs *system)
{
    const int outcome = REAL(statfs)(path, system);
    if (outcome != 0 || !is_watched(path)) return outcome;
    if (lists("RIG_SYSTEM", "nfs")) system->f_type = 0x6969;
    if (lists("RIG_SYSTEM", "lustre")) system->f_type = 0x0BD00BD0;
    if (lists("RIG_SYSTEM", "gpfs")) system->f_type = 0x47504653;
    return 0;
}

/* The program asks for MPI_THREAD_FUNNELED. */
int MPI_Abort(void *comm, int status);
int MPI_Abort(void *comm, int status)
{
    if (gettid() != getpid()) fputs("rig: MPI was called from a second thread\n", stderr);
    return REAL(MPI_Abort)(comm, status);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    static __typeof__(&clock_gettime) real;
    if (!real) real = REAL(clock_gettime);
    const int outcome = real(clock, now);
    if (outcome == 0 && clock == CLOCK_MONOTONIC) now->tv_sec += seconds_added;
    return outcome;
}

/* The names that code built for large files calls. */
#define ALSO_64(name) extern __typeof__(name##64) name##64 __attribute__((alias(#name)))
ALSO_64(pwrite);
ALSO_64(pwritev);
ALSO_64(pread);
ALSO_64(preadv);
ALSO_64(fallocate);
ALSO_64(fcntl);
ALSO_64(statfs);
