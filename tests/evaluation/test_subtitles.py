import json
from pathlib import Path

import pytest

from videoevolve.core.errors import InputError
from videoevolve.core.media import Cue, Transcript
from videoevolve.core.retrieval.answers import Question
from videoevolve.evaluation.items import Item
from videoevolve.evaluation.subtitles import read_subtitles


async def read(path, text, offset=0):
    path.write_text(text)
    return await read_subtitles(None, Item("q", Path("v.mp4"), Question("What?"), (), (), path, offset), duration=20)


async def test_longvideobench_cues_move_to_the_clips_clock_in_both_shapes(tmp_path):
    timed = [(50, 60, "before"), (59, 61.5, "across"), (75, 90, "last"), (80, 81, "after")]
    clocks = [
        {"start": f"00:{a // 60:02}:{a % 60:06.3f}", "end": f"00:01:{b - 60:06.3f}", "line": t} for a, b, t in timed
    ]
    pairs = [{"timestamp": [a, None if t == "last" else b], "text": f" {t}"} for a, b, t in timed]
    for rows in (clocks, pairs, [*pairs[:2], {"timestamp": [75, 10**400], "text": "last"}]):
        found = await read(tmp_path / "a.json", json.dumps(rows), offset=60)
        assert found == Transcript((Cue(0, 1.5, "across"), Cue(15, 20, "last")), "subtitle")


@pytest.mark.parametrize(
    ("text", "cause"), [("[]", "has no cues"), ('[{"timestamp": [1, 2], "text": "x"}]', "outside the video")]
)
async def test_a_file_that_gives_the_video_no_cue_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"a\.json .*{cause}"):
        await read(tmp_path / "a.json", text, offset=60)


async def test_videomme_v2_words_become_phrases(tmp_path):
    words = [("Tie", 0, 1), ("it.", 1.4, 2), ("Now", 2.2, 3), ("go.", 3, 4), ("Pull", 4.05, 5), ("hard", 5.6, 6)]
    lines = (json.dumps({"text": text, "start_time": start, "end_time": end}) for text, start, end in words)
    found = await read(tmp_path / "a.jsonl", "\n".join(lines))
    assert found.cues == (Cue(0, 2, "Tie it."), Cue(2.2, 5, "Now go. Pull"), Cue(5.6, 6, "hard"))


async def test_a_bad_time_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.json, row 1, field 'start'"):
        await read(tmp_path / "a.json", '[{"start": "soon", "end": "00:00:01.0", "line": "x"}]')
