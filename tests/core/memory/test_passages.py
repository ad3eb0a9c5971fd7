from hypothesis import given, settings
from hypothesis import strategies as st

from videoevolve.core.media import Cue, Word
from videoevolve.core.memory.passages import dialogue, passages, sentences


def test_sentences_run_across_cues_but_not_across_speakers():
    cues = [
        Cue(0, 4, "It rained. Dr. Moss took", "Ann"),
        Cue(4, 6, "the ferry, and", "Ann"),
        Cue(6, 7, ".", "Bo"),
        Cue(7, 8, "Did she?", "Bo"),
    ]
    found = sentences(cues)
    assert [(each.text, each.speaker, each.end) for each in found[1:]] == [
        ("Dr. Moss took the ferry, and", "Ann", 6),
        ("Did she?", "Bo", 8),
    ]
    assert dialogue(found) == "Ann: It rained. Dr. Moss took the ferry, and\nBo: Did she?"


def test_word_times_place_a_sentence_and_chinese_needs_no_spaces():
    words = (Word(0, 1, "Stop."), Word(8, 9, "Go"), Word(9, 10, "on."))
    assert [(each.start, each.end) for each in sentences([Cue(0, 10, "Stop. Go on.", words=words)])] == [
        (0, 1),
        (8, 10),
    ]
    assert [each.text for each in sentences([Cue(0, 2, "下雨了。渡轮"), Cue(2, 4, "没有开。")])] == [
        "下雨了。",
        "渡轮没有开。",
    ]


def test_a_chat_stays_out_of_the_speech():
    cues = [Cue(0, 2, "We sail"), Cue(1, 2, "brb", source="aside"), Cue(2, 4, "at noon.")]
    assert [dialogue(each) for each in passages(cues)] == ["We sail at noon.", "brb"]


@settings(derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(1, 25), st.sampled_from([0, 0, 0, 3, 30])), max_size=40))
def test_passages_hold_every_sentence_and_none_repeats_another(lengths_and_pauses):
    cues, clock = [], 0
    for number, (length, pause) in enumerate(lengths_and_pauses):
        cues.append(Cue(clock, clock + length, f"Sentence {number}."))
        clock += length + pause
    found = [set(each) for each in passages(cues)]
    assert set().union(*found) == set(cues)
    assert not any(one <= other for one in found for other in found if one is not other)


def test_neighbouring_passages_overlap():
    first, second, *_ = passages([Cue(4 * n, 4 * n + 4, f"Sentence {n}.") for n in range(20)])
    assert (first[0].start, first[-1].end, second[0].start) == (0, 24, 12)
