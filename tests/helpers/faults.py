"""A library to preload, which makes the program meet a crash, a full disk or a poorer file system."""
import os

from support import compile_c

SOURCE = r"""#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
static int fails(int needs_room) {
    static _Atomic long count;
    long number = ++count;
    if (number == atol(getenv("KILL_AT") ?: "0")) kill(getpid(), atol(getenv("SIGNAL") ?: "9"));
    return needs_room && number == atol(getenv("FULL_AT") ?: "0") && (errno = ENOSPC);
}
#define STEP(name, needs_room) long wrap_##name(long, long, long, long, long, long) __asm__(#name); \
    long wrap_##name(long a, long b, long c, long d, long e, long f) { \
        return fails(needs_room) ? -1 : ((long (*)())dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f); }
STEP(pwrite64, 1) STEP(fsync, 0) STEP(link, 0) STEP(linkat, 0) STEP(rename, 0) STEP(sendfile64, 1)
int wrap_open(const char *, int, int) __asm__("open64");
int wrap_open(const char *path, int flags, int mode) {
    if (getenv("NO_TMPFILE") && (flags & O_TMPFILE) == O_TMPFILE) return errno = EOPNOTSUPP, -1;
    return ((int (*)())dlsym(RTLD_NEXT, "open64"))(path, flags, mode);
}
int wrap_open32(const char *, int, int) __asm__("open");
int wrap_open32(const char *path, int flags, int mode) { return wrap_open(path, flags, mode); }
STEP(pwrite, 1) STEP(sendfile, 1)
"""


def faulty(folder):
    """Returns a function that makes an environment. KILL_AT and FULL_AT count the calls that change files."""
    library = compile_c(folder / "faults.so", SOURCE, "-shared", "-fPIC")
    return lambda **faults: {**os.environ, "LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0",
                             **{name: str(value) for name, value in faults.items()}}
