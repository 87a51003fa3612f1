# CONTRIBUTING.md describes these targets.
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: install lock format lint typecheck test test-slow coverage

install:
	python$(shell cat .python-version) -m venv --clear .venv
	python -m pip install --quiet --constraint constraints.txt uv
	uv pip install --quiet --compile-bytecode --editable . --group dev --constraint constraints.txt

lock:
	uv pip compile pyproject.toml --quiet --upgrade --all-extras --group dev --universal \
		--python-version $(shell cat .python-version) --no-header --no-annotate --output-file constraints.txt

format:
	ruff check --fix .
	ruff format .

lint:
	ruff check .
	ruff format --check .
	lint-imports
	deptry .

typecheck:
	mypy

test:
	pytest

test-slow:
	pytest tests/real_elections tests/end_to_end

coverage:
	pytest --cov --cov-report=term --cov-report=html
