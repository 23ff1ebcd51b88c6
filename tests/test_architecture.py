"""Rules of the source that no linter checks."""

import ast
from collections import defaultdict
from pathlib import Path

import lagotto

SOURCE = Path(lagotto.__file__).parent
MODULES = {
    path.relative_to(SOURCE).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
    for path in SOURCE.rglob("*.py")
}


def nodes(kind):
    for module, tree in MODULES.items():
        for node in ast.walk(tree):
            if isinstance(node, kind):
                yield module, node


def test_no_class_name_means_two_things():
    homes = defaultdict(list)
    for module, node in nodes(ast.ClassDef):
        homes[node.name.lstrip("_")].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_every_public_class_says_what_it_is():
    bare = [
        f"{module}: {node.name}"
        for module, node in nodes(ast.ClassDef)
        if not node.name.startswith("_") and not ast.get_docstring(node)
    ]
    assert bare == []


def test_only_tavilys_dialect_joins_passages():
    joining = {module for module, node in nodes(ast.Constant) if " [...] " in str(node.value)}
    assert joining == {"api/tavily/formats.py"}
