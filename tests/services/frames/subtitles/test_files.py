import html
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from videoevolve.core.errors import InputError, TooLarge
from videoevolve.core.limits import MAX_SUBTITLE_BYTES
from videoevolve.core.media import Cue
from videoevolve.services.frames.subtitles.files import read_subtitles

SEEDED = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def read(text, encoding="utf-8", duration=1e6):
    return read_subtitles("a.srt", text.encode(encoding), duration).cues


def clock(seconds, mark="."):
    return f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:06.3f}".replace(".", mark)


def srt(cues, label="{}\n", gap="\n"):
    blocks = (f"{clock(cue.start, ',')} --> {clock(cue.end, ',')}\n{cue.text}\n{gap}" for cue in cues)
    return "".join(label.format(number) + block for number, block in enumerate(blocks, 1))


def vtt(cues):
    block = "NOTE a remark\n\nan identifier\n{} --> {} align:start\n<v Ann><i>{}</i>\n\n"
    return "WEBVTT\n\n" + "".join(block.format(clock(c.start), clock(c.end), html.escape(c.text)) for c in cues)


def ass(cues):
    lines = (f"Dialogue: {clock(cue.start)},{clock(cue.end)},Ann,{{\\i1}}{cue.text}\n" for cue in cues)
    return "[Script Info]\n\n[Events]\nFormat: Start, End, Name, Text\nComment: 0:0:1,0:0:2,,no\n" + "".join(lines)


def ttml(cues):
    line = '<p begin="{:.0f}t" dur="{}s"><span>{}</span></p>'
    body = "".join(line.format(cue.start * 100, cue.end - cue.start, html.escape(cue.text)) for cue in cues)
    spaces = 'xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="http://www.w3.org/ns/ttml#parameter"'
    return f'<?xml version="1.0"?>\n<tt {spaces} ttp:tickRate="100"><body><div>{body}</div></body></tt>'


WRITERS = [srt, lambda cues: srt(cues, label=""), lambda cues: srt(cues, gap="\n\n"), vtt, ass, ttml]
WORDS = st.sampled_from(["No.", "42", "a < b", "R&D,", "Grüße", "Привет", "日本語", "مرحبا", "at 10:30", "NOTE"])


@SEEDED
@given(
    entries=st.dictionaries(st.integers(0, 40_000), st.lists(WORDS, min_size=1, max_size=4), min_size=1, max_size=8),
    write=st.sampled_from(WRITERS),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
)
def test_every_way_of_saving_gives_the_same_cues(entries, write, encoding, newline):
    cues = [Cue(start / 4, start / 4 + 1.5, " ".join(words)) for start, words in entries.items()]
    expected = [replace(cue, speaker="Ann" if write in (vtt, ass) else "") for cue in cues]
    assert list(read(write(cues).replace("\n", newline), encoding)) == sorted(expected, key=lambda cue: cue.start)


@SEEDED
@given(write=st.sampled_from(WRITERS), place=st.integers(0, 300), junk=st.text("<>{}\\:,.-&#;\n\x1b 019p", max_size=9))
def test_a_spoilt_file_gives_sound_cues_or_a_named_error(write, place, junk):
    text = write([Cue(1, 2, "One"), Cue(3, 4, "Two")])
    try:
        cues = read(text[:place] + junk + text[place + 2 :])
    except InputError as error:
        assert "a.srt" in str(error)
    else:
        assert all(0 <= cue.start < cue.end and cue.text.strip() and "\x1b" not in cue.text for cue in cues)


@pytest.mark.parametrize(
    ("encoding", "lines"),
    [
        ("cp1252", ["Die Straße ist für Fußgänger gesperrt.", "Wir müssen über die Brücke."]),
        ("cp1251", ["Сегодня мы говорим о погоде.", "Завтра будет дождь и ветер."]),
        ("cp1256", ["مرحبا بكم في هذا الدرس", "سوف نتحدث اليوم عن الطقس"]),
        ("cp932", ["今日は天気について話します。", "明日は雨が降るでしょう。"]),
    ],
)
def test_windows_code_pages(encoding, lines):
    cues = tuple(Cue(2 * place, 2 * place + 1, line) for place, line in enumerate(lines))
    assert read(srt(cues), encoding) == cues


def test_loose_times_and_markup():
    text = (
        "00:01,5 --> 00:00:03\n{\\an8}<font color=red>Use</font> vector<int>\n&amp; <ruby>漢<rt>kan</rt></ruby>\x1b[0m"
    )
    assert read(text) == (Cue(1.5, 3, "Use vector<int> & 漢"),)


def test_rolling_captions_lose_their_repeats_and_real_repeats_stay():
    rolling = [Cue(0, 2, "one"), Cue(2, 2.01, "one"), Cue(2.01, 4, "one\ntwo"), Cue(4, 6, "two\nthree")]
    assert read(srt(rolling)) == (Cue(0, 2, "one"), Cue(2.01, 4, "two"), Cue(4, 6, "three"))
    spoken = (Cue(0, 1, "No."), Cue(1, 2, "No."), Cue(2, 3, "No."))
    assert read(srt(spoken)) == spoken


def test_live_captions_that_grow_by_words_lose_their_repeats():
    shown = ["So", "So we begin", "So we begin with the", "begin with the first law", "the first law of motion"]
    cues = read(srt([Cue(place, place + 1, text) for place, text in enumerate(shown)]))
    assert [cue.text for cue in cues] == ["So", "we begin", "with the", "first law", "of motion"]
    echoes = tuple(Cue(n, n + 1, text) for n, text in enumerate(["I said no", "no way", "way out", "out here"]))
    assert read(srt(echoes)) == echoes


def test_refusals_name_their_cause():
    assert len(read(srt([Cue(1, 2, "in"), Cue(90, 91, "out")]), duration=60)) == 1
    with pytest.raises(InputError, match=r"a\.srt all lie past the video's end: the first starts at 01:30"):
        read(srt([Cue(90, 91, "out")]), duration=60)
    with pytest.raises(InputError, match=r"a\.srt has no cues"):
        read("WEBVTT\n\n")
    with pytest.raises(InputError, match="entities"):
        read('<!DOCTYPE tt [<!ENTITY a "b">]><tt ><body><p begin="1s">&a;</p></body></tt>')
    with pytest.raises(TooLarge):
        read(" " * (MAX_SUBTITLE_BYTES + 1))
