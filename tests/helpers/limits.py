"""Limits of time and memory for a process together with all that it started.

conftest.py puts them on every test. As a program, `limits.py SECONDS MIB COMMAND...` puts them on a command.

Memory is polled, because a limit on address space stops ASan, Go, Java and Chromium from starting, and a cgroup
needs root.
"""
import contextlib
import ctypes
import glob
import os
import pathlib
import re
import signal
import sys
import time

POLL_SECONDS = 0.5
PR_SET_CHILD_SUBREAPER = 36


class Exceeded(BaseException):
    """It is no Exception, so that a test which catches those does not go on."""


def read(path):
    try:
        return pathlib.Path(path).read_bytes()
    except OSError:  # the process has ended
        return b""


def descendants(pid):
    children = [int(child) for path in glob.glob(f"/proc/{pid}/task/*/children") for child in read(path).split()]
    return [*children, *(below for child in children for below in descendants(child))]


def memory_mib(pid):
    """What the kernel cannot take back: mapped files do not count."""
    return sum(map(int, re.findall(rb"^(?:RssAnon|RssShmem|VmPTE):\s+(\d+)", read(f"/proc/{pid}/status"), re.M))) / 1024


def kill_descendants():
    for pid in descendants(os.getpid()):
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGKILL)


class Limits:
    """Past a limit, kills this process's descendants and raises Exceeded. Only the main thread can use it."""

    def __init__(self, seconds, mib):
        self.seconds, self.mib, self.peak_mib = seconds, mib, 0

    def __enter__(self):
        self.deadline = time.monotonic() + self.seconds
        signal.signal(signal.SIGALRM, self.poll)
        self.is_active = True
        signal.setitimer(signal.ITIMER_REAL, POLL_SECONDS)
        return self

    def __exit__(self, *exception):
        self.is_active = False
        signal.setitimer(signal.ITIMER_REAL, 0)

    def poll(self, *signal_and_frame):
        self.peak_mib = max(self.peak_mib, sum(map(memory_mib, [os.getpid(), *descendants(os.getpid())])))
        if self.peak_mib > self.mib or time.monotonic() > self.deadline:
            self.__exit__()
            kill_descendants()
            raise Exceeded(f"used {self.peak_mib:.0f} MiB, and the limit is {self.mib} MiB" if self.peak_mib > self.mib
                           else f"took longer than the limit of {self.seconds} s")
        # A timer that repeats by itself would interrupt a slow poll with the next one, without end.
        if self.is_active:
            signal.setitimer(signal.ITIMER_REAL, POLL_SECONDS)


def main(seconds, mib, *command):
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that orphans count, and are ended
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        with Limits(int(seconds), int(mib)) as limits:
            child = os.posix_spawnp(command[0], command, os.environ, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])
            while (ended := os.wait())[0] != child:
                pass
    except Exceeded as exceeded:
        sys.exit(f"{command[0]} {exceeded}")
    finally:
        kill_descendants()
    if limits.peak_mib > limits.mib / 8:
        print(f"{command[0]} used up to {limits.peak_mib:.0f} MiB", file=sys.stderr)
    status = os.waitstatus_to_exitcode(ended[1])
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main(*sys.argv[1:])
