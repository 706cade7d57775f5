"""Compiling the loops of a study for one run. That needs a C compiler."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
from Cython.Build import cythonize
from setuptools import Distribution, Extension

import dacl


def compiled(source: Path, folder: Path) -> ModuleType:
    extension = Extension(
        source.stem,
        [str(source)],
        include_dirs=[np.get_include(), dacl.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        # Where a loop happens to lie can change its time by half, which would hide the rest.
        extra_compile_args=["-O3", "-g0", "-falign-loops=64"],
    )
    (module,) = cythonize([extension], build_dir=str(folder), quiet=True)
    options = ["--build-lib", str(folder), "--build-temp", str(folder)]
    build = Distribution({"ext_modules": [module], "script_args": ["-q", "build_ext", *options]})
    build.parse_command_line()
    build.run_commands()
    sys.path.insert(0, str(folder))
    return importlib.import_module(source.stem)
