PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: install demo test test-newest test-floors lint docs pins

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/latentome demo -o out/demo --force

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# With PYTHON the newest Python, and the newest release of every library.
test-newest:
	$(call test-in,.venv-newest,--upgrade --upgrade-strategy eager)

# With PYTHON the oldest Python that pyproject.toml allows, and every library at its floor there. Old libraries
# use what their own, newer dependencies have deprecated, which is no fault of ours.
test-floors:
	$(call test-in,.venv-floors,$$(sed -n '/^dependencies/,/^]/s/ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml),-W ignore::DeprecationWarning)

# A new environment, installed as a user would. It sees PYTHON's own packages, so that a CPU build of PyTorch serves.
# Their plugins for pytest are kept out.
define test-in
	$(PYTHON) -m venv --clear --system-site-packages $(1)
	$(1)/bin/python -m pip install --quiet $(2) '.[test]'
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(1)/bin/python -m pytest -p xdist -p timeout --numprocesses 2 --dist loadfile $(3)
endef

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(READY)
	$(BIN)/mkdocs build

# The "+cpu" of a local PyTorch build is dropped so that the pin holds on any platform.
pins:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
