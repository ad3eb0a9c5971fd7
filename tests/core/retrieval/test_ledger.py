from videoevolve.core.media import Cue
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.ledger import Ledger

SAID = (Cue(0, 4, "The ferry leaves from the north quay.", "Ann"), Cue(4, 8, "It costs nine.", "Bo"))


def part(sentence):
    text, speaker = f"{sentence.speaker}: {sentence.text}", sentence.speaker
    times = sentence.start, sentence.end
    return Hit("transcript::0", "video", "transcript", "speech", *times, text, speaker=speaker, sentences=(sentence,))


def test_a_passage_that_was_read_in_parts_is_cited_with_all_of_them():
    for order in (SAID, SAID[::-1]):
        ledger = Ledger()
        assert [ledger.enter(part(sentence)) for sentence in (*order, order[0])] == ["ev_1"] * 3
        cited = ledger.cite("ev_1")
        assert cited.text == "Ann: The ferry leaves from the north quay.\nBo: It costs nine."
        assert (cited.start, cited.end, cited.speaker) == (0, 8, "")
