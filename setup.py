"""Compile src/_core/ROOM/NAME.pyx as dacl._core.ROOM.NAME.

DACL_CHECKED=1 adds bounds checks, AddressSanitizer and UndefinedBehaviorSanitizer.
"""

import os
import shutil
import sysconfig
from copy import copy
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = Path("src/_core")
CHECKED = os.environ.get("DACL_CHECKED") == "1"
# A changed directive does not regenerate the C, so the checked build has its own folder.
BUILD = Path("build/checked" if CHECKED else "build/release")
PLATFORM = sysconfig.get_platform()  # the target's, in a cross build
# A Mac build may hold code for two processors, and names them in ARCHFLAGS or in the platform.
MAC_TARGETS = (os.environ.get("ARCHFLAGS") or PLATFORM) if PLATFORM.startswith("macosx") else ""
X86 = any(name in (MAC_TARGETS or PLATFORM) for name in ("x86_64", "amd64", "universal2"))
VARIANTS = ("avx2", "avx512")
SANITIZE = ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"] * CHECKED


def msvc_flags(module):
    variants = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
    return ["/std:c11", "/experimental:c11atomics", *variants.get(module, [])]


def gnu_flags(module):
    """For GCC, which includes MinGW, and for clang."""
    # Without contraction, float64 distances are the same on every instruction set.
    flags = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
    # The kernels are specialised by constant arguments, which works only where they are inlined.
    flags += ["-fno-plt", "-DCYTHON_INLINE=inline __attribute__((always_inline))"]
    if module not in VARIANTS:
        return flags
    features = ["avx2", "fma", "bmi", "popcnt"]
    if module == "avx512":
        features += ["avx512f", "avx512bw", "avx512dq", "avx512vl"]
    for feature in features:
        # The Arm half of a universal module must not be given these, and is never imported.
        flags += ["-Xarch_x86_64", f"-m{feature}"] if MAC_TARGETS else [f"-m{feature}"]
    if PLATFORM.startswith(("win", "mingw")):
        # GCC spills wide vectors as if the stack were aligned for them, which on Windows it is not.
        flags.append("-Wa,-muse-unaligned-vector-move")
    return flags


class BuildCore(build_ext):
    """Chooses the flags once the compiler is known. simd/processor.h tests what they allow."""

    def build_extension(self, extension):
        flags = msvc_flags if self.compiler.compiler_type == "msvc" else gnu_flags
        extension = copy(extension)
        module = extension.name.rpartition(".")[2]
        extension.extra_compile_args = flags(module) + extension.extra_compile_args
        super().build_extension(extension)


# Cimports resolve by path, so the declarations must stand under their package's name.
package = BUILD / "include/dacl/_core"
shutil.rmtree(package, ignore_errors=True)
for source in CORE.glob("*/*.pxd"):
    room = package / source.parent.name
    room.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, room)
    for folder in (room, package, package.parent):
        (folder / "__init__.py").touch()

extensions = [
    Extension(
        f"dacl._core.{source.parent.name}.{source.stem}",
        [source.as_posix()],
        depends=[header.as_posix() for header in CORE.glob("simd/*.h")],
        include_dirs=[(CORE / "simd").as_posix(), "src/dacl/include", np.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=SANITIZE,
        extra_link_args=SANITIZE,
    )
    for source in sorted(CORE.glob("*/*.pyx"))
    if X86 or source.stem not in VARIANTS
]
# Cython's memoryview support goes in one module, not in each that uses it.
SHARED = "dacl._core.cython_support"
extensions.append(Extension(SHARED, [(BUILD / "cython_support.c").as_posix()]))

setup(
    cmdclass={"build_ext": BuildCore},
    ext_modules=cythonize(
        extensions,
        shared_utility_qualified_name=SHARED,
        build_dir=str(BUILD / "c"),
        include_path=[str(BUILD / "include")],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "autotestdict": False,
            "freethreading_compatible": True,
        },
    ),
    options={"build": {"build_base": str(BUILD)}, "build_ext": {"parallel": os.cpu_count()}},
)
