"""Whether the guided policy's accuracy on the reel holds when its questions are put in other words.

The reel and its memory are those of `reel_search`; `questions.jsonl` lies beside it. The wordings are model-written.
"""

import json
import os
import re
from collections import Counter

from benchmarks.harness import Row, inputs_folder
from benchmarks.reel_search import REEL
from videoevolve import Client
from videoevolve.settings import load_settings

WORDINGS = {
    "time": (
        "What's happening {m} minutes {s} seconds after the video begins?",
        "Which option best captures the shot at time {m}:{s:02}?",
        "Scrub to {m}:{s:02}. Which of these are you watching?",
        "At roughly {total} seconds, what does the footage depict?",
        "With the playhead on {m}:{s:02}, what fills the frame?",
        "What do we see {m} min {s} s into the reel?",
        "Identify the content at 0:{m:02}:{s:02}.",
        "During the moment at {m}:{s:02}, which thing is being shown?",
    ),
    "presence": (
        "Which of these is somewhere in the recording?",
        "Exactly one of the following was filmed here. Which is it?",
        "What does this video contain?",
        "Which clip can you find if you watch the whole thing?",
        "Choose the description that belongs to this video.",
        "Which of the options below shows up at any point?",
        "The video includes a scene of which of the following?",
        "Which one is not made up, but truly seen in the footage?",
    ),
    "order": (
        "Which of these do we meet first?",
        "Among the options, which starts earliest?",
        "Which one happens before the remaining three?",
        "In playback order, which of these leads?",
        "Which of the four is seen prior to all the others?",
        "Which moment has the smallest timestamp?",
        "All of them occur. What is the first one on screen?",
        "Which of these is nearest to the start of the video?",
    ),
    "next": (
        "Straight after the bit where {anchor}, what do we get?",
        "Which clip is placed next after “{anchor}”?",
        "There is a shot in which {anchor}. What follows it?",
        "When the segment '{anchor}' finishes, what starts?",
        "What does the video switch to following the footage of {anchor}?",
        'Directly after we see "{anchor}", which of these is on screen?',
        'The clip "{anchor}" immediately precedes which one?',
        "First {anchor}. And then what?",
    ),
}


def reworded(text: str, capability: str, turn: int) -> str:
    clock, anchor = re.search(r"(\d+):(\d\d)", text), re.search('"(.*)"', text)
    minutes, seconds = map(int, clock.groups()) if clock else (0, 0)
    wording = WORDINGS[capability][turn % len(WORDINGS[capability])]
    return wording.format(m=minutes, s=seconds, total=60 * minutes + seconds, anchor=anchor and anchor[1])


def measure() -> list[Row]:
    if not REEL.is_dir():
        print(f"| Answers on the reel | skipped | | {REEL} is absent; set REEL |")
        return []
    rows = [json.loads(line) for line in (REEL / "questions.jsonl").read_text().splitlines()]
    home = os.environ.get("VIDEOEVOLVE_HOME") or inputs_folder() / "reel"
    turns: Counter[str] = Counter()
    right: Counter[str] = Counter()
    with Client(settings=load_settings(home=home, profile="local")) as client:
        video = client.add(REEL / "reel.mp4")
        for row in rows:
            other = reworded(row["question"], row["capability"], turns[row["capability"]])
            turns[row["capability"]] += 1
            for name, text in (("as worded", row["question"]), ("reworded", other)):
                right[name] += client.ask(video.id, text, row["options"]).option == row["answer"]
    return [
        Row(f"Answers on the reel: {name}", [100 * count / len(rows)], "%", at_least=60, note=f"{len(rows)} questions")
        for name, count in right.items()
    ]
