"""The guides for developers name code that exists, and their listings still fit the files that they change."""

import importlib.util
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def page(name):
    return (ROOT / "docs" / name).read_text()


@pytest.mark.parametrize("name", ["walkthrough.md", "extending.md"])
def test_each_name_is_defined_in_the_file_given_for_it(name):
    named = re.findall(r"`(\w+)`\s+in\s+`([\w/]+\.py)`", page(name))
    defining = r"(?m)^\s*((async )?def {0}\b|class {0}\b|{0}\b.* = )"
    assert named
    assert [pair for pair in named if not re.search(defining.format(pair[0]), (ROOT / pair[1]).read_text())] == []


def test_the_glossary_names_modules_that_exist():
    last_cells = re.findall(r"(?m)\| (`[^|]*`) \|$", page("glossary.md"))
    modules = {name for cell in last_cells for name in re.findall(r"`([\w.]+)`", cell)}
    assert modules
    assert [name for name in modules if not importlib.util.find_spec(f"videoevolve.{name}")] == []


def test_the_lines_that_a_listing_builds_on_are_in_its_file():
    listings = "".join(re.findall(r"(?ms)^```diff\n(.*?)^```", page("extending.md")))
    changes = re.findall(r"(?m)^--- (\S+)\n((?:(?!--- ).*\n)*)", listings)
    assert changes
    for path, change in changes:
        present = (ROOT / path).read_text().splitlines()
        expected = [line[1:] for line in change.splitlines() if line.startswith((" ", "-"))]
        assert [line for line in expected if line not in present] == [], path
