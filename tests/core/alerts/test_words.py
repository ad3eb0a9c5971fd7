from videoevolve.core.media import Cue
from videoevolve.core.memory.records import OCRText


async def test_a_quoted_phrase_is_heard_across_cues_and_only_as_whole_words(watch):
    watch.alert('someone says "fire drill"', medium="said")
    cues = [Cue(1, 3, "There is a fire."), Cue(3, 5, "Drill at noon."), Cue(30, 32, "The campfire drills on.")]
    (event,) = await watch.events(["room"] * 20, cues=cues)
    assert (event.start, event.medium, event.text, event.keyframe_id) == (3, "said", "Drill at noon.", "room@2")


async def test_talk_of_a_topic_is_one_event_until_it_rests(watch):
    watch.alert("someone mentions the budget", medium="said", subject="the budget")
    times = (1, 20, 40, 100)
    cues = [Cue(time, time + 2, "Budgets are tight.") for time in times]
    assert await watch.starts(cues=cues, texts=[OCRText("t", "Budget", 200, 210)]) == [1, 100]


async def test_a_claim_does_not_fire_on_its_denial(watch):
    watch.alert("they say that the plan is approved", medium="said", subject="the plan is approved")
    cues = [Cue(1, 3, "The plan is not approved."), Cue(60, 62, "The plan is late."), Cue(99, 100, "Plan approved.")]
    assert await watch.starts(cues=cues) == [99]


async def test_text_that_stays_on_screen_fires_once(watch):
    watch.alert("an error is shown", medium="written", subject="an error")
    texts = [OCRText("a", "ERROR 502", 5, 30), OCRText("b", "ERROR 503", 30, 90), OCRText("c", "Error", 120, 122)]
    assert await watch.starts(texts=texts, cues=[Cue(105, 106, "An error.")]) == [5, 120]


async def test_what_is_said_and_written_together_is_one_event(watch):
    watch.alert("interest rates", medium="unstated", subject="interest rates")
    texts = [OCRText("a", "Interest rates", 8, 20)]
    assert await watch.starts(texts=texts, cues=[Cue(2, 6, "Now to interest rates.")]) == [2]


async def test_a_sentence_about_speech_is_looked_for_in_pictures_only_where_there_is_no_sound(watch):
    watch.alert("explains volcano", medium="said", subject="volcano")
    watch.shown = {"volcano": ["volcano"]}
    assert await watch.starts(["office", "volcano"]) == []
    assert await watch.starts(["office", "volcano"], has_sound=False) == [2]
