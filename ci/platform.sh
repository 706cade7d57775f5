# Sourced by the scripts that build for another compiler or system. Each works in build/ITS_NAME.
source "$(dirname "${BASH_SOURCE[0]}")/environment.sh"
pip install --quiet --upgrade setuptools Cython numpy
WORK="$PWD/build/$(basename "$0")"
SITE="$WORK/site"
PYTHON_VERSION="$(python -c 'import sysconfig; print(sysconfig.get_python_version())')"
mkdir -p "$WORK"

# Installs into $SITE. Arguments go to pip, after the tags that the target accepts.
install_for_target() {
    pip install --quiet --upgrade --only-binary :all: --target "$SITE" "${TAGS[@]}" "$@"
}

# Builds the wheel and installs it. Each argument is a setting of build_ext, as in setup.cfg.
install_dacl() {
    # The objects have their own folder, but without isolation every build shares the generated C.
    printf '%s\n' "[build]" "build_base = $WORK/objects" \
        "[build_ext]" "parallel = ${JOBS:-$(nproc)}" "$@" > "$SCRATCH/setup.cfg"
    DIST_EXTRA_CONFIG="$SCRATCH/setup.cfg" \
        pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$SCRATCH" .
    install_for_target --no-deps "$SCRATCH"/dacl-*.whl
}

install_test_packages() {
    [ -d "$SITE/pytest" ] || install_for_target \
        numpy narwhals pytest hypothesis pandas polars pyarrow rapidfuzz tzdata "$@"
}

# The first argument is the target's Python. The others go to pytest, in place of the core's tests.
run_tests() {
    local python="$1"
    shift
    [ $# -gt 0 ] || set -- tests/core tests/libraries/test_contract_exact.py \
        tests/learning/test_preferences_model.py
    PYTHONPATH="$SITE" "$python" -m pytest -q -p no:cacheprovider "$@"
}
