#!/usr/bin/env bash
# Runs the test suite on this machine's GPU, and then the GPU's benchmark. Arguments go to pytest, such as `-n 8`.
set -euo pipefail
cd "$(dirname "$0")/.."

AXISWISE_CACHE_DIR="$(mktemp -d)"
trap 'rm -rf "$AXISWISE_CACHE_DIR"' EXIT
export AXISWISE_CACHE_DIR PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}"

python="${PYTHON:-python3}"

folders=(tests/{api,compiler,expressions,gpu,library})
if "$python" -c "import scipy" 2>/dev/null; then
    folders+=(tests/{realistic,sparse})
fi
"$python" -m pytest --targets cuda "${folders[@]}" "$@" || status=$?
"$python" -m benchmarks.gpu
exit "${status:-0}"
