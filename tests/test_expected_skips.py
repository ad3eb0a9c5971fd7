import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LISTED = "tests/deploy/test_full_disk.py"


@pytest.mark.parametrize(
    ("file", "code", "passes"),
    [
        (LISTED, "def test_it(): pytest.skip('this user may not mount a tmpfs')", True),
        (LISTED, "def test_it(): pytest.skip('not installed: redis-server')", False),
        ("tests/test_new.py", "@pytest.mark.skip('this user may not mount a tmpfs')\ndef test_it(): ...", False),
        ("tests/test_new.py", "pytest.importorskip('no_such_package')", False),
    ],
    ids=["listed", "another reason", "another file", "a whole module"],
)
def test_only_a_listed_skip_passes(tmp_path, file, code, passes):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"import pytest\n{code}\n")
    # The plugin goes by its bare name here, since this folder has a `tests` of its own.
    environment = {"PYTHONPATH": str(ROOT / "tests"), "PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "expected_skips"]
    run = subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)
    assert (run.returncode == 0) is passes
    assert ("This skip is not listed" in run.stdout) is not passes
