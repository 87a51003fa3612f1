# The hooks run the tools that `make install` puts in .venv, so their versions are those of CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: import-linter
        name: import-linter
        entry: .venv/bin/lint-imports
        language: system
        files: ^(forecast|flows)/.*\.py$
        pass_filenames: false
      - id: deptry
        name: deptry
        entry: .venv/bin/deptry .
        language: system
        files: ^((forecast|flows)/.*\.py|pyproject\.toml)$
        pass_filenames: false
