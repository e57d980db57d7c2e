"""Rules of the source that `lint-imports` cannot state."""

import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "stagerec"
NAMED_TUPLE_METHODS = {"_asdict", "_replace", "_fields"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name != "_kernels"


def foreign_private_names(text):
    """The underscore names that a module imports, or reads without defining them itself."""
    defined, used, imported = set(NAMED_TUPLE_METHODS), set(), set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.Attribute):
            (defined if isinstance(node.ctx, ast.Store) else used).add(node.attr)
        elif isinstance(node, ast.ImportFrom):
            imported.update(alias.name for alias in node.names)
    return set(filter(is_private, imported | (used - defined)))


@pytest.mark.parametrize(
    ("text", "found"),
    [("from a import _b", {"_b"}), ("a._b", {"_b"}), ("a._b = 1; a._b; a.__doc__", set())],
)
def test_the_rule_finds_what_it_should(text, found):
    assert foreign_private_names(text) == found


def test_no_module_uses_the_underscore_names_of_another():
    found = {
        str(path): foreign_private_names(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")
    }
    assert len(found) > 50
    assert {name: names for name, names in found.items() if names} == {}
