#!/usr/bin/env bash
# The suite on free-threaded CPython: the one in PYTHON, or else conda-forge's through micromamba.
# Tests that need an extra are skipped. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
if [ -z "${PYTHON:-}" ]; then
    PYTHON="$PWD/.venv-conda/bin/python"
    [ -x "$PYTHON" ] || micromamba create --quiet --yes --prefix "$PWD/.venv-conda" \
        --channel conda-forge python-freethreading=3.14
fi
DACL_VENV="$PWD/.venv-free-threaded"
source ci/environment.sh
pip install --quiet . pytest hypothesis pandas
python -c 'import sys, dacl; sys.exit("the GIL is on" if sys._is_gil_enabled() else 0)'
python -m pytest -q "$@"
