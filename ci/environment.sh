# Sourced by the other scripts: goes to the checkout, and makes and enters a virtual environment.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
unset PYTHONPATH

VENV="${DACL_VENV:-$PWD/.venv}"
if [ ! -x "$VENV/bin/python" ]; then
    "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        { echo "dacl needs Python 3.11 or later; name one in PYTHON" >&2; exit 1; }
    "${PYTHON:-python3}" -m venv "$VENV"
fi
export PATH="$VENV/bin:$PATH"
python -m pip install --quiet "pip>=25.1"  # for dependency groups

SCRATCH="$(mktemp -d)"
trap 'rm -rf "$SCRATCH"' EXIT
