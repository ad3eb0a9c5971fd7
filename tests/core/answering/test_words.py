"""The guided policy on what is said and written. The models are scripted; tests/accuracy has the real ones."""

import json

from tests.scripted.episodes import playing
from tests.scripted.reading import intent
from videoevolve.core.answering.options import AnsweringOptions, Fit
from videoevolve.core.media import Cue

TALK = [
    Cue(2, 6, "Welcome to the island.", "Ann"),
    Cue(30, 33, "The ferry crossing takes", "Ann"),
    Cue(33, 36, "20 minutes.", "Ann"),
    Cue(60, 64, "Dogs are not allowed.", "Bo"),
    Cue(80, 84, "The train leaves at 0:10 from platform two.", "Bo"),
]
CROSSING = "How long does the ferry crossing take?"


async def test_a_short_answer_comes_with_the_sentence_that_holds_it(memory):
    ask = await memory(cues=TALK)
    answer = await ask(CROSSING, meaning=intent("fact"), short="20 minutes")
    assert answer.answer == "20 minutes — Ann: “The ferry crossing takes 20 minutes.”"
    cited = answer.citations[0]
    assert (cited.start, cited.end, cited.speaker, cited.video_id) == (30, 36, "Ann", answer.video_id)


async def test_a_short_answer_that_no_sentence_holds_is_never_stated(memory):
    ask = await memory(cues=TALK)
    assert "hour" not in (await ask(CROSSING, meaning=intent("fact"), short="one hour")).answer


async def test_a_caption_is_not_quoted_where_its_picture_can_be_read(memory):
    ask = await memory(colours=["red", "green"])
    answer = await ask("Why is the screen green?")
    assert all(cited.type in ("keyframe", "frame") for cited in answer.citations) or answer.abstained


async def test_an_unsure_answer_is_withheld_with_the_nearest_moments(memory):
    ask = await memory(cues=TALK)
    question, meaning = "Which famous painter designed the island museum?", intent("fact")
    answer = await ask(question, meaning=meaning, short="Ann")
    assert answer.abstained and answer.confidence < 0.5 and answer.citations[0].start == 2
    guess = await ask(question, answering=AnsweringOptions(min_confidence=0))
    assert not guess.abstained and guess.confidence == answer.confidence


async def test_yes_and_no_follow_entailment_also_as_options(memory):
    ask = await memory(cues=TALK)
    assert (await ask("Are dogs allowed?", meaning=intent("yes_no"))).answer.startswith("No — Bo: “Dogs are not")
    assert (await ask("Are dogs allowed?", "Yes", "No")).option == "B"
    assert (await ask("Is smoking permitted?", meaning=intent("yes_no"))).abstained


async def test_options_and_none_of_them(memory):
    ask = await memory(cues=TALK)
    assert (await ask(CROSSING, "an hour", "20 minutes", meaning=intent("fact"))).option == "B"
    assert (await ask(CROSSING, "an hour", "a day", "None of the above", short="20 minutes")).option == "C"


async def test_speakers(memory):
    ask = await memory(cues=TALK)
    who = await ask("Who says that dogs are not allowed?", meaning=intent("speaker", "said", subject="dogs allowed"))
    assert who.answer.startswith("Bo:") and who.citations[0].speaker == "Bo"
    assert not (await ask("Bo on dogs?", meaning=intent(medium="said"))).abstained
    assert {each.speaker for each in (await ask("What did Bo say?", meaning=intent("content", "said"))).citations} == {
        "Bo"
    }
    assert (await ask("Ann on dogs?", meaning=intent(medium="said"))).abstained


async def test_counts_first_last_and_never_scan_every_word(memory):
    cues = [Cue(20 * n, 20 * n + 3, "Press the Button, please." if n % 2 else "Two buttons.") for n in range(500)]
    ask = await memory(cues=cues, duration=10_000)
    often = await ask('How often is "button" said?', meaning=intent("times", "said"))
    assert often.answer.startswith("250 times") and often.examined == 1
    for order, start in (("first", 20), ("last", 9980)):
        assert (await ask(f'When is "button" said {order}?', meaning=intent("when", "said", order))).citations[
            0
        ].start == start
    assert (await ask('Is "lever" said?', meaning=intent("yes_no", "said"))).answer.startswith("No.")
    assert (await ask('Is "lever" never said?', meaning=intent("yes_no", "said", absence=1))).answer.startswith("Yes.")


async def test_a_scan_keeps_to_the_named_speaker_and_range(memory):
    ask = await memory(
        cues=[Cue(5, 7, "The budget.", "Ann"), *(Cue(n, n + 2, "Fix the budget.", "Bo") for n in (40, 70))]
    )
    for question, count in (('How often does Bo say "budget"?', "2"), ('How often is "budget" said after 1:00?', "1")):
        assert (await ask(question, meaning=intent("times", "said"))).answer.startswith(count)
    assert (await ask('Does Ann say "fix"?', meaning=intent("yes_no", "said"))).answer.startswith("No.")


async def test_written_words_must_match_whole(memory):
    ask = await memory(texts=[(2, 4, "Temperature 107"), (42, 44, "Temperature 247")])
    assert (await ask('When is "Temperature 247" shown?', meaning=intent("when", "written"))).answer.startswith(
        "At 00:42"
    )
    assert (await ask('Is "Temperature 999" shown?', meaning=intent("yes_no", "written"))).answer.startswith("No.")


async def test_never_is_not_claimed_of_an_unfinished_memory(memory):
    ask = await memory(cues=TALK, draft=True, coverage=0.3)
    answer = await ask('Is "lever" said?', meaning=intent("yes_no", "said"))
    assert answer.abstained


async def test_a_time_that_a_build_has_not_reached_is_said_to_be_unread(memory):
    ask = await memory(cues=TALK, draft=True, coverage=0.3)
    answer = await ask("What is written at 1:20?", meaning=intent("content", "written"))
    assert answer.abstained and "has not been read yet" in answer.answer


async def test_a_time_is_a_place_unless_the_video_speaks_of_it(memory):
    ask = await memory(cues=TALK)
    assert "Dogs" in (await ask("What is said at 1:02?", meaning=intent("content", "said"))).answer
    train = await ask("Which platform has the train that leaves at 0:10?", meaning=intent("fact"), short="two")
    assert train.citations[0].start == 80
    assert "ends at 01:30" in (await ask("What is said at 5:00?", meaning=intent("content", "said"))).answer


async def test_a_question_that_a_sentence_replies_to_is_not_given_a_summary(memory):
    ask = await memory(cues=[*TALK, Cue(86, 88, "The verdict is guilty.")])
    assert "guilty" in (await ask("What is the verdict?", meaning=intent("content"))).answer
    summary = await ask("Sum it up.", meaning=intent("content"))
    assert summary.check.method == "summary" and summary.examined == 1 and summary.citations


async def test_a_fit_counts_only_for_the_models_that_it_names(memory):
    ask = await memory(cues=TALK)
    models = ("hash-text", "scripted", "scripted")
    for names, calibrated in ((models, True), (("other", *models[1:]), False)):
        fits = (Fit("short_answer", names, {"bias": 1.0}, 100),)
        answer = await ask(CROSSING, meaning=intent("fact"), short="20 minutes", answering=AnsweringOptions(fits=fits))
        assert (answer.calibrated, answer.confidence == 0.731) == (calibrated, calibrated)


async def test_a_served_reader_gets_one_call_and_is_checked(memory):
    replies = [json.dumps({"passages": [1], "answer": words}) for words in ("20 minutes", "Nine stormy weeks")]
    engine = playing(*replies)
    ask, by_model = await memory(cues=TALK, engine=engine), AnsweringOptions(reader="model")
    answer = await ask(CROSSING, meaning=intent("fact"), answering=by_model)
    assert (answer.answer, answer.citations[0].start, len(engine.prompts)) == ("20 minutes", 30, 1)
    assert (await ask(CROSSING, answering=by_model)).abstained
