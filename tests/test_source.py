"""Rules that hold for the source as a whole."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCE_FOLDERS = ("videoevolve", "services", "trainer", "deploy", "benchmarks", "examples")


def source_files():
    """Each hand-written module once. `videoevolve/services` and `videoevolve/trainer` are links to other folders."""
    found = {path.resolve() for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.py")}
    return sorted(path for path in found if not path.name.endswith("_pb2.py"))


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for path in source_files():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(f"{path.relative_to(ROOT.resolve())}:{node.lineno}")
    assert "Client" in places
    assert {name: found for name, found in places.items() if len(found) > 1} == {}


def test_pyav_is_imported_before_its_parts():
    """PyAV's modules import each other. A thread that starts at one of them deadlocks with one that starts at `av`."""
    texts = {str(path): path.read_text() for path in source_files()}
    users = {name: text for name, text in texts.items() if "\nfrom av." in text}
    assert users
    assert [name for name, text in users.items() if "\nimport av" not in text.partition("\nfrom av.")[0]] == []
