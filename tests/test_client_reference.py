"""docs/client.md has a true row for each method of the Client, and for each field of the results that it lists."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest

from videoevolve import Client
from videoevolve.core import errors
from videoevolve.core.retrieval.answers import Answer, Citation
from videoevolve.library.views import SearchResult, VideoView

PAGE = (Path(__file__).parent.parent / "docs/client.md").read_text()


def row_of(name, method):
    """A method's call and result, as the page shows them: with defaults, and without types or module names."""
    signature = inspect.signature(method)
    parameters = []
    for parameter in list(signature.parameters.values())[1:]:
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parameters:
            parameters.append("*")
        default = "..." if callable(parameter.default) else repr(parameter.default).replace("'", '"')
        parameters.append(parameter.name + ("" if parameter.default is parameter.empty else f"={default}"))
    result = re.sub(r"(\w+\.)+(?=\w)", "", inspect.formatannotation(signature.return_annotation))
    return f"{name}({', '.join(parameters)})", result


def test_the_page_has_every_method_as_it_is():
    methods = [(name, method) for name, method in inspect.getmembers(Client, inspect.isfunction) if name[0] != "_"]
    listed = re.findall(r"(?m)^\| `(\w+\(.*?\))` \| `(.*?)` \|", PAGE)
    assert set(listed) == {row_of(*method) for method in methods}


@pytest.mark.parametrize("kind", [Answer, Citation, SearchResult, VideoView])
def test_the_page_has_every_field_of_a_result(kind):
    section = PAGE.partition(f"### {kind.__name__}\n")[2].partition("\n#")[0]
    first_cells = "".join(re.findall(r"(?m)^\|([^|]*)\|", section))
    assert set(re.findall(r"`(\w+)`", first_cells)) == {field.name for field in dataclasses.fields(kind)}


def test_the_errors_that_the_page_names_exist():
    named = re.findall(r"`([A-Z]\w+)`", PAGE.partition("## Errors")[2])
    assert named and all(issubclass(getattr(errors, name), errors.VideoEvolveError) for name in named)
