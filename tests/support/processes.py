"""Running code in a Python of its own, where a crash, a hang or a memory cap harms no test."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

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
can_cap_memory = pytest.mark.skipif(
    sys.platform != "linux" or "asan" in os.environ.get("LD_PRELOAD", ""),
    reason="needs a cap on the address space",
)


def run_alone(code, *arguments):
    command = [sys.executable, "-", *arguments]
    done = subprocess.run(
        command, input=PRELUDE + dedent(code), capture_output=True, text=True, timeout=90
    )
    assert done.returncode == 0, done.stderr
