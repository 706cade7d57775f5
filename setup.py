"""Compile src/_core/ROOM/NAME.pyx as dacl._core.ROOM.NAME.

DACL_CHECKED=1 adds bounds checks, AddressSanitizer and UndefinedBehaviorSanitizer.
"""

import os
import shutil
import sysconfig
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("src/_core")
CHECKED = os.environ.get("DACL_CHECKED") == "1"
# A changed directive does not regenerate the C, so the checked build has its own folder.
BUILD = Path("build/checked" if CHECKED else "build/release")
X86 = sysconfig.get_platform().endswith(("x86_64", "amd64"))

if sysconfig.get_platform().startswith("win"):
    FLAGS = ["/std:c11", "/experimental:c11atomics"]
    VARIANTS = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
else:
    # Without contraction, float64 distances are the same on every instruction set.
    FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
    # The kernels are specialised by constant arguments, which works only where they are inlined.
    FLAGS += ["-fno-plt", "-DCYTHON_INLINE=inline __attribute__((always_inline))"]
    AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mpopcnt"]
    VARIANTS = {
        "avx2": AVX2,
        "avx512": [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"],
    }
SANITIZE = ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"] * CHECKED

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
        extra_compile_args=FLAGS + VARIANTS.get(source.stem, []) + SANITIZE,
        extra_link_args=SANITIZE,
    )
    for source in sorted(CORE.glob("*/*.pyx"))
    if X86 or source.stem not in VARIANTS
]
# Cython's memoryview support goes in one module, not in each that uses it.
SHARED = "dacl._core.cython_support"
extensions.append(
    Extension(SHARED, [(BUILD / "cython_support.c").as_posix()], extra_compile_args=FLAGS)
)

setup(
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
