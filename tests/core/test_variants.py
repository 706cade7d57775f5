"""Each instruction set that this processor has gives the scan's answers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import dacl


def python(variant, *arguments):
    environment = os.environ | {"DACL_VARIANT": variant}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("variant", [name for name in dacl.VARIANTS if name != dacl.VARIANT])
def test_other_variants_are_exact(variant):
    assert python(variant, "-c", "import dacl; print(dacl.VARIANT)").stdout.strip() == variant
    tests = Path(__file__).parents[1]
    suites = [tests / f"core/test_{name}.py" for name in ("kdtree_exact", "sifting", "packets")]
    suites += [tests / f"libraries/test_contract_{name}.py" for name in ("exact", "embeddings")]
    result = python(variant, "-m", "pytest", "-qx", "-k", "not MCL and not DACL", *suites)
    assert result.returncode == 0, result.stdout + result.stderr


def test_an_unknown_variant_is_refused():
    assert "this processor runs only" in python("avx1024", "-c", "import dacl").stderr


def test_a_variant_that_was_not_built_is_passed_over():
    hide = "sys.modules.update({f'dacl._core.search.{name}': None for name in ('avx2', 'avx512')})"
    result = python("", "-c", f"import sys; {hide}; import dacl; print(*dacl.VARIANTS)")
    assert result.stdout.split() == ["baseline"], result.stderr
