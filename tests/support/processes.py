"""Running code in a Python of its own, where a crash, a hang or a memory cap harms no test."""

import os
import signal
import subprocess
import sys
import traceback
from pathlib import Path
from textwrap import dedent

import pytest

import dacl

NOBODY = 65534
PRELUDE = f"""
import faulthandler, os, sys, threading, time
faulthandler.enable()
sys.path.insert(0, {str(Path(__file__).parent)!r})
import numpy as np, pytest, dacl
from subjects import SUBJECTS

def cap_memory(megabytes):
    import resource
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    most = resource.RLIM_INFINITY if megabytes is None else used + int(megabytes * 2**20)
    resource.setrlimit(resource.RLIMIT_AS, (most, resource.RLIM_INFINITY))
"""
can_fork = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX files")
can_cap_memory = pytest.mark.skipif(
    # qemu accepts a cap and ignores it, since it would bind the emulator too.
    sys.platform != "linux" or "asan" in os.getenv("LD_PRELOAD", "") or "QEMU_CPU" in os.environ,
    reason="needs a cap on the address space",
)


def run_alone(code, *arguments):
    command = [sys.executable, "-", *arguments]
    done = subprocess.run(
        command, input=PRELUDE + dedent(code), capture_output=True, text=True, timeout=90
    )
    assert done.returncode == 0, done.stderr


def in_child(function):
    """Call a function in a forked child, which may kill itself but may not fail."""
    child = os.fork()
    if child == 0:
        try:
            function()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)


def kill_after(work, path, **options):
    """Leave a file as a writer does that is killed after its work on the library."""

    def write():
        library = dacl.open(path, **options)
        work(library)
        os.kill(os.getpid(), signal.SIGKILL)

    in_child(write)


def as_ordinary_user(function):
    """Permissions do not bind root, so it calls the function as the user with no rights."""

    def call():
        if os.getuid() == 0:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        function()

    in_child(call)
