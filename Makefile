# Every target does its own set-up. ARGS goes to the program that the target runs.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 4 --dist worksteal
TOGETHER := $(PYTHON) scripts/together.py
TEST_PROGRAMS := postgresql mysql pgbouncer mysqlclient clients node
# Tests start hundreds of processes, each of which would otherwise compile inturn again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs test test-mysql test-matrix style lint format bench bench-peers bench-scale chaos setup
.NOTPARALLEL:

demo:
	@$(PYTHON) scripts/setup_venv.py base
	@$(BIN)/inturn demo $(ARGS)

docs:
	@$(PYTHON) scripts/setup_venv.py docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs $(or $(ARGS),build)

ifeq ($(ARGS),)
test: style
	@$(TOGETHER) '$(PYTEST)' 'scripts/test-mysql.sh -n 2' '$(BIN)/mypy' '$(BIN)/lint-imports'
else
test: lint
	$(PYTEST) $(ARGS)
	@echo "MySQL was left out, since ARGS was given. 'make test-mysql' takes ARGS too."
endif

test-mysql: setup
	@scripts/test-mysql.sh $(ARGS)

test-matrix:
	@scripts/install-programs.sh $(TEST_PROGRAMS)
	@$(PYTHON) scripts/matrix.py $(or $(LEG),all) $(ARGS)

style: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

lint: style
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: bench-peers bench-scale

bench-peers:
	@scripts/install-programs.sh postgresql mysql node
	@$(PYTHON) scripts/setup_venv.py extras
	@$(BIN)/python -m bench $(ARGS)

bench-scale: setup
	@$(BIN)/python -m bench.scale $(ARGS)

chaos:
	@scripts/install-programs.sh postgresql mysql $(if $(findstring --galera,$(ARGS)),galera)
	@$(PYTHON) scripts/setup_venv.py extras
	@$(BIN)/python -m chaos $(ARGS)

# pip compiles mysqlclient, so only what that needs has to be there first.
setup:
	@scripts/install-programs.sh mysqlclient
	@$(TOGETHER) '$(PYTHON) scripts/setup_venv.py dev' 'scripts/install-programs.sh $(TEST_PROGRAMS)'
