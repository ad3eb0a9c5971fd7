import json
from collections import Counter
from random import Random

from videoevolve.core.generation import Message
from videoevolve.trainer.world.drills import retrieval_drills
from videoevolve.trainer.world.models import train_tokenizer

OPENING = "video 120\nWhat colour is the HAT?\nA RED\nB BLUE\nC GREEN\nD PINK\nsteps 2 frames 0"
DECISION = (
    Message.of("user", OPENING),
    Message.of("assistant", '{"name":"search_nodes","query":"HAT"}'),
    Message.of("user", "ev_1 33 34 HAT GREEN\nsteps 1 frames 0"),
    Message.of("assistant", '{"name":"answer","option":"C","citations":["ev_1"]}'),
)


def test_a_drill_moves_the_options_and_its_reply_follows_them():
    letters, kinds = set(), Counter()
    for drill in retrieval_drills([DECISION], 100, Random(0)):
        prompt, *_, reply = (message.parts[0].text for message in drill)
        if prompt.endswith("letters"):
            colours, named = reply.split()[::2], reply.split()[1::2]
            assert sorted(map(" ".join, zip(named, colours, strict=True))) == prompt.splitlines()[1:-1]
            kinds["letters"] += 1
        else:
            quoted = " GREEN " in reply
            letters.add(letter := reply[-1] if quoted else json.loads(reply)["option"])
            assert f"\n{letter} GREEN\n" in prompt
            kinds["quote" if quoted else "answer"] += 1
    assert letters == set("ABCD") and len(kinds) == 3


def test_a_guess_is_drilled_less_often_and_never_as_a_quotation():
    guess = (*DECISION[:2], Message.of("user", "ev_1 30 60 HAT NEWS NEAR SUN\nsteps 1 frames 0"), DECISION[3])
    guesses = [drill for drill in retrieval_drills([DECISION, guess], 200, Random(0)) if guess[2] in drill]
    assert 0 < len(guesses) < 50
    assert all(json.loads(drill[-1].parts[0].text)["option"] in "ABCD" for drill in guesses)


def test_the_tokenizer_never_joins_an_id_or_a_letter_to_a_word():
    text = "m0 DOOR NEWS NEAR STAR\nm1 CAR RED ANN\nA RED\nB BLUE"
    tokenizer = train_tokenizer([text] * 100)
    assert [tokenizer.decode([token]).strip() for token in tokenizer.encode(text)] == text.split()
