from videoevolve.services.writer.recognizer import RecognizedWord, text_of
from videoevolve.services.writer.utterances import lines_of


def lines(text, seconds_a_word=0.3):
    times = [place * seconds_a_word for place in range(len(text.split()))]
    words = [RecognizedWord(at, at + seconds_a_word, f" {word}") for at, word in zip(times, text.split(), strict=True)]
    return [text_of(line) for line in lines_of(words)]


def test_each_sentence_is_a_line():
    assert lines("Ask Dr. Lee. So do I. Why?") == ["Ask Dr. Lee.", "So do I.", "Why?"]


def test_a_long_sentence_is_cut_at_a_comma():
    assert lines("one two three four five, six seven eight nine ten more words", 1.0) == [
        "one two three four five,",
        "six seven eight nine ten more words",
    ]


def test_labels_and_loops_are_dropped():
    assert lines("Again. " * 5 + "la " * 60 + "la. ♪ [Music]", 0.1) == ["Again.", "Again."]
