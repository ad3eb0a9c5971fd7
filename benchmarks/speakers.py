"""The speakers and line times of `transcript`, against people's labels of pyannote-audio's test clips.

The diarisation error rate is of the cues as users get them, so a pause inside a turn counts as missed speech. It
leaves out overlapping speech and a collar of 0.25 s around each reference boundary.
"""

import json
import os
import subprocess
import tempfile
from collections import defaultdict
from difflib import SequenceMatcher
from itertools import permutations
from pathlib import Path

import numpy as np
import regex

from benchmarks.harness import PROGRAM, Row

VOICES = Path(__file__).parents[2] / "shared/media/voices"
TICKS, TICKS_PER_SECOND = 3100, 100
COLLAR = 0.25

Turns = list[tuple[float, float, str]]


def measure() -> list[Row]:
    if not VOICES.is_dir():
        return []
    reference: dict[str, Turns] = defaultdict(list)
    for line in (VOICES / "turns.rttm").read_text(encoding="utf-8").splitlines():
        _, clip, _, start, length, _, _, speaker, *_ = line.split()
        reference[clip].append((float(start), float(start) + float(length), speaker))
    cues = {clip: _cues(VOICES / f"{clip}.opus") for clip in reference}

    def error_rate(with_speakers: bool) -> float:
        wrong, spoken = sum(
            _errors(turns, [(cue["start"], cue["end"], cue["speaker"] * with_speakers) for cue in cues[clip]])
            for clip, turns in reference.items()
        )
        return 100 * wrong / spoken

    note = f"{len(cues)} clips; {error_rate(False):.0f}% if all cues had one speaker"
    offsets = _line_offsets(cues["sample"])
    return [
        Row("Diarisation error rate", [error_rate(True)], "%", note=note),
        Row("Largest error in a line's start", [max(offsets)], "s", note=f"{len(offsets)} lines"),
    ]


def _cues(path: Path) -> list[dict]:
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"VIDEOEVOLVE_HOME": home}
        return json.loads(subprocess.check_output([PROGRAM, "transcript", path, "--json"], env=environment))["cues"]


def _activity(turns: Turns) -> np.ndarray:
    """One row for each speaker, and one column for each tick."""
    speakers = sorted({speaker for _, _, speaker in turns})
    active = np.zeros((len(speakers), TICKS), int)
    for start, end, speaker in turns:
        active[speakers.index(speaker), round(start * TICKS_PER_SECOND) : round(end * TICKS_PER_SECOND)] = 1
    return active


def _errors(reference: Turns, found: Turns) -> np.ndarray:
    """The ticks that are wrong under the best pairing of speakers, and the ticks of speech."""
    truth, guess = _activity(reference), _activity(found)
    collars = [(max(0.0, time - COLLAR / 2), time + COLLAR / 2, "") for turn in reference for time in turn[:2]]
    scored = (truth.sum(axis=0) < 2) & (_activity(collars)[0] == 0)
    truth, guess = truth[:, scored], guess[:, scored]
    shared = np.pad(truth @ guess.T, ((0, 0), (0, len(truth))))
    pairings = permutations(range(shared.shape[1]), len(truth))
    right = max(shared[range(len(truth)), pairing].sum() for pairing in pairings)
    return np.array([np.maximum(truth.sum(axis=0), guess.sum(axis=0)).sum() - right, truth.sum()])


def _line_offsets(cues: list[dict]) -> list[float]:
    """For each line of the reference, how far off is the recognised word that aligns with its first."""

    def plain(word: str) -> str:
        return regex.sub(r"\W", "", word.lower())

    lines = [line.split() for line in (VOICES / "sample.stm").read_text().splitlines()]
    expected = [(plain(word), place == 0 and float(line[3])) for line in lines for place, word in enumerate(line[5:])]
    words = [word for cue in cues for word in cue["words"]]
    matcher = SequenceMatcher(None, [text for text, _ in expected], [plain(word["text"]) for word in words], False)
    offsets = []
    for _, first, last, heard_first, heard_last in matcher.get_opcodes():
        for place in range(first, last):
            if start := expected[place][1]:
                heard = words[min(heard_first + place - first, heard_last, len(words) - 1)]
                offsets.append(abs(heard["start"] - start))
    return offsets
