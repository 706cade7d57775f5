"""`import dacl` loads no extra, and a missing extra names the command that installs it."""

import subprocess
import sys

import pytest

OPTIONAL = (
    "typer rich python_calamine charset_normalizer openpyxl sklearn scipy river matplotlib dask "
    "distributed rapidfuzz pandas polars pyarrow fastapi uvicorn"
)


def python(code, folder=None):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=folder)


def test_importing_and_retrieving_load_no_extra():
    result = python(
        "import sys, dacl; dacl.CaseLibrary([{'x': 1}]).retrieve({'x': 2}); print(*sys.modules)"
    )
    loaded = set(result.stdout.split())
    assert "dacl" in loaded
    assert not loaded & {*OPTIONAL.split(), "narwhals", "sqlite3"}


@pytest.mark.parametrize(
    ("extra", "code"),
    [
        ("cli", "from dacl.__main__ import main; main()"),
        ("cli", "dacl.read_table('table.csv')"),
        ("sklearn", "dacl.sklearn"),
        ("river", "dacl.river"),
        ("plot", "dacl.plot"),
        ("dask", "dacl.dask"),
        ("serve", "dacl.serve"),
        ("text", "dacl.Text()"),
    ],
)
def test_a_missing_extra_names_the_install_command(extra, code, tmp_path):
    (tmp_path / "table.csv").write_text("x\n1\n")
    hide = f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL.split()})); import dacl"
    result = python(f"{hide}; {code}", tmp_path)
    assert result.returncode == 1
    assert f'pip install "dacl[{extra}]"' in result.stderr.splitlines()[-1]
