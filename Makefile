PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: demo test lint docs bench bench-quick

demo: $(VENV)/.demo
	$(VENV)/bin/stagerec demo

# The import rebuilds any changed kernel, which parallel workers would otherwise do all at once.
test: $(VENV)/.dev
	$(VENV)/bin/python -c 'import stagerec'
	$(VENV)/bin/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# The editable install hides the source tree from lint-imports; python -S leaves its hook out.
lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/cython-lint src/stagerec/_kernels/*.pyx src/stagerec/_kernels/*.pxd
	$(VENV)/bin/mypy
	PYTHONPATH=src:$$(echo $(VENV)/lib/*/site-packages) $(VENV)/bin/python -S $(VENV)/bin/lint-imports

docs: $(VENV)/.docs
	$(VENV)/bin/mkdocs build --strict

# Forking spares each benchmark the imports, which take longer than most of them.
bench-quick: export STAGEREC_BENCH_SIZES = small
bench-quick: ASV_OPTIONS = --quick --bench time_it
bench bench-quick: $(VENV)/.dev
	$(VENV)/bin/asv machine --yes --config bench/asv.conf.json
	$(VENV)/bin/asv run --python=same --launch-method forkserver --show-stderr \
		--config bench/asv.conf.json $(ASV_OPTIONS)

# An editable install rebuilds kernels on import, so its build tools must stay in the environment.
# setuptools builds the dependencies that have no wheel yet for a new Python, such as Surprise.
$(VENV)/.demo: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet meson-python ninja cython scipy setuptools
	$(VENV)/bin/python -m pip install --quiet --no-build-isolation --editable .
	touch $@

$(VENV)/.dev $(VENV)/.docs: $(VENV)/.%: $(VENV)/.demo
	$(VENV)/bin/python -m pip install --quiet --no-build-isolation --editable '.[$*]'
	touch $@
