import json

import pytest

from videoevolve.core.errors import InputError
from videoevolve.core.generation import Constraint
from videoevolve.engines.grammar import Grammars, ebnf
from videoevolve.engines.template import Template


@pytest.fixture(scope="module")
def template(tiny):
    return Template(tiny("qwen3_vl"))


@pytest.mark.parametrize("choice", ['{"a":"b\\c"}', "two\nlines", "Tür 门 🚪"])
def test_a_choice_may_hold_any_text_and_only_then_stops(template, choice):
    masks = Grammars(template).replay(ebnf(Constraint(choices=(choice, "STOP"))), template.reply_ids(choice))
    assert masks[:, template.stop_ids[0]].tolist() == [False] * (len(masks) - 1) + [True]
    assert masks[-1].sum() == 1


@pytest.mark.parametrize("bound", [{}, {"maxLength": 40}])
def test_a_string_holds_no_special_token_and_no_control_character(template, bound):
    grammar = ebnf(Constraint(json.dumps({"type": "string"} | bound)))
    inside = Grammars(template).replay(grammar, template.text_ids('"') * 2)[1]
    assert inside[template.text_ids("door")].all()
    assert not inside[[*template.placeholders, *template.stop_ids, *template.text_ids("\t")]].any()


def test_with_no_grammar_only_placeholders_are_illegal(template):
    (mask,) = Grammars(template).replay("", [5])
    assert (~mask).nonzero()[0].tolist() == template.placeholders


def test_a_reply_that_breaks_its_grammar_is_refused(template):
    with pytest.raises(InputError, match="does not allow"):
        Grammars(template).replay(ebnf(Constraint(choices=("yes",))), template.reply_ids("no"))
