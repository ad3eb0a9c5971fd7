"""The README's first command, with the real local models."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def demo(home, *variables):
    installed = [f"BIN={Path(sys.executable).parent}", "--old-file=.venv/.product"]
    environment = os.environ | {"VIDEOEVOLVE_HOME": str(home)}
    command = ["make", "--no-print-directory", "demo", *installed, *variables]
    return subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_demo_answers_from_speech_and_takes_another_question(tmp_path):
    answer = demo(tmp_path)
    assert re.search(r"(20|twenty) minutes", answer)
    assert re.search(r"^00:0[89]-00:1\d  recognised speech", answer, re.MULTILINE)
    answer = demo(tmp_path, 'Q=What\'s the "gate code"?')
    assert re.search(r"^00:3\d.*  on-screen text .*4172", answer, re.MULTILINE)
