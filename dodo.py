"""The engine's tasks, and those for working on this repository."""

from doit.tools import Interactive

from factpress.dodo import DOIT_CONFIG, task_factpress  # noqa: F401


def task_test():
    """Run the tests"""
    return {"actions": [Interactive("pytest -n auto --dist worksteal")]}


def task_lint():
    """Check style, types and the order of imports"""
    commands = ["ruff check", "ruff format --check", "mypy", "lint-imports"]
    return {"actions": [Interactive(command) for command in commands]}
