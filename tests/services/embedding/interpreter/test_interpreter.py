"""The real model, on sentences that no template produces."""

from dataclasses import asdict

import pytest

from videoevolve.services.embedding.interpreter import Interpreter


@pytest.fixture(scope="module")
def interpreter():
    return Interpreter()


def likeliest(aspect):
    chances = asdict(aspect)
    return max(chances, key=chances.get)


@pytest.mark.parametrize(
    ("question", "form", "medium"),
    [
        ("When did the Ottoman fleet surrender?", "fact", "unstated"),
        ("Who was the first pilot to cross the Atlantic?", "fact", "unstated"),
        ("How many times did Italy host the Olympics?", "fact", "unstated"),
        ("Why did the landlord never repair the roof?", "explanation", "unstated"),
        ("Summarize what the panel said about housing.", "explanation", "said"),
        ("What colour is the scarf at 4:12?", "fact", "seen"),
        ("How many ducks are in the pond at 0:31?", "things", "seen"),
        ("Wie oft wird Hamburg erwähnt?", "times", "said"),
    ],
)
def test_a_plain_question_has_no_order_or_absence(interpreter, question, form, medium):
    (intent,) = interpreter.interpret([question])
    assert (likeliest(intent.form), likeliest(intent.medium), likeliest(intent.order)) == (form, medium, "none")
    assert intent.absence < 0.5


@pytest.mark.parametrize(
    ("question", "form", "order", "subject"),
    [
        ("When does a purple scooter first appear?", "when", "first", "a purple scooter"),
        ("When is quantum tunnelling last mentioned?", "when", "last", "quantum tunnelling"),
        ('What comes after "a monk sweeping a courtyard"?', "content", "after", "a monk sweeping a courtyard"),
        ("Which scene precedes a tram climbing a steep hill?", "content", "before", "a tram climbing a steep hill"),
        ("A tram climbing a steep hill precedes which scene?", "content", "after", "A tram climbing a steep hill"),
        ("Which of these four comes last?", "content", "last", ""),
    ],
)
def test_order_and_subject(interpreter, question, form, order, subject):
    (intent,) = interpreter.interpret([question])
    assert (likeliest(intent.form), likeliest(intent.order), intent.subject) == (form, order, subject)


def test_absence(interpreter):
    questions = ["Which of these views is never on the screen?", "When is the lobby empty?"]
    assert all(intent.absence > 0.5 for intent in interpreter.interpret(questions))


def test_any_text_gets_probabilities(interpreter):
    questions = ["", "???", "🙂", "word " * 5000]
    for question, intent in zip(questions, interpreter.interpret(questions), strict=True):
        assert sum(asdict(intent.form).values()) == pytest.approx(1, abs=1e-4)
        assert intent.subject in question


@pytest.mark.parametrize(
    ("question", "link"),
    [
        ("Why did she refuse?", "same"),
        ("And what came after that?", "next"),
        ("Go on, tell me more about it.", "more"),
        ("When did the Ottoman fleet surrender?", "none"),
    ],
)
def test_how_a_question_leans_on_the_turn_before(interpreter, question, link):
    (intent,) = interpreter.interpret([question])
    assert likeliest(intent.link) == link


@pytest.mark.parametrize(
    ("question", "reach"),
    [
        ("Which recordings bring up quantum tunnelling?", "said"),
        ("Which videos mention scooters or trams?", "said"),
        ("Which videos mention a purple scooter?", "said"),
        ("Which clips show a purple scooter?", "shown"),
        ("Compare what the two panels say about housing.", "compare"),
        ("Which pilot first crossed the Atlantic?", "one"),
    ],
)
def test_what_a_question_wants_of_a_library(interpreter, question, reach):
    (intent,) = interpreter.interpret([question])
    assert likeliest(intent.reach) == reach
