# Each target installs the extras that it needs into a virtual environment, then runs there.
#
#   make test                         a sample of every test file, on each target
#   make test-all                     every test, with torch, JAX and the other optional libraries
#   make test-all ARGS="tests/compiler -x"
#   make published                    functions from PyPI's packages, unchanged, against NumPy
#   make bench ARGS="ewma --threads 1"
#   make test PYTHON=python3.13 VENV=.venv-3.13

PYTHON ?= python3
VENV ?= .venv-$@
EXTRAS ?= $@
ARGS ?=
TIER = --sample 10

# Modules are compiled when first imported, which is far less work than compiling all of them on install.
unexport PYTHONDONTWRITEBYTECODE

# The install is editable, so it goes stale when the checkout moves as well as when its metadata changes.
fingerprint = { pwd; cat pyproject.toml; }

define install
@test -x "$(VENV)/bin/pip" || $(PYTHON) -m venv "$(VENV)"
@$(fingerprint) | cmp -s - "$(VENV)/installed-$(EXTRAS)" || { \
	echo "Installing axiswise[$(EXTRAS)] into $(VENV)" && \
	"$(VENV)/bin/python" -m pip install --quiet --no-compile --editable ".[$(EXTRAS)]" && \
	$(fingerprint) > "$(VENV)/installed-$(EXTRAS)"; }
endef

pytest = "$(VENV)/bin/python" -m pytest --numprocesses auto --dist worksteal

.PHONY: test test-all published demo bench lint

test:
	$(install)
	$(pytest) $(TIER) $(ARGS)

test-all: VENV = .venv-test
test-all: EXTRAS = test,optional
test-all:
	$(install)
	$(pytest) $(ARGS)

published: EXTRAS = test
published:
	$(install)
	"$(VENV)/bin/python" -m pip install --quiet --no-compile --no-deps --requirement tests/published/requirements.txt
	$(pytest) tests/published $(ARGS)

demo:
	$(install)
	"$(VENV)/bin/python" examples/warming.py $(ARGS)

bench:
	$(install)
	"$(VENV)/bin/python" -m benchmarks $(ARGS)

lint:
	$(install)
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy"
	"$(VENV)/bin/lint-imports"
