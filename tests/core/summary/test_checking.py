import numpy as np
import pytest

from videoevolve.core.chapters.statements import Statement
from videoevolve.core.summary.checking import fits
from videoevolve.core.summary.sections import Speech


async def all_alike(texts):
    return np.ones((len(texts), 1), np.float32)


@pytest.mark.parametrize(
    ("said", "written", "passes"), [("1,500", "1500", True), ("1,5", "1.5", True), ("1,5", "15", False)]
)
async def test_a_number_must_have_the_value_that_was_said(said, written, passes):
    section = Speech((Statement(0, 3, f"Take {said} mg."),))
    assert await fits(f"The dose of {written} mg", [section], all_alike) == passes
