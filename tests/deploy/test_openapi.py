"""Schemathesis against the stack's own gateway. `SCHEMATHESIS_EXAMPLES` makes the run longer."""

import os
import subprocess
import sys
from pathlib import Path

CONFIG = """
[[operations]]
exclude-method = "DELETE"
parameters = {{ "path.video_id" = "{video_id}" }}
"""


def test_no_generated_request_gets_a_server_error(stack, caller, short_video, tmp_path):
    (tmp_path / "probed.mp4").write_bytes(short_video.read_bytes() + bytes(32))
    # With a real id, requests get past the 404 and reach the services.
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(video_id=caller.add(tmp_path / "probed.mp4")))
    line = [Path(sys.executable).with_name("schemathesis"), "run", f"{stack.url}/openapi.json"]
    line += ["--checks=not_a_server_error,response_schema_conformance", "--phases=coverage,fuzzing", "--seed=1"]
    line += [f"--max-examples={os.environ.get('SCHEMATHESIS_EXAMPLES', 10)}", "--request-timeout=120"]
    line += [f"--header=Authorization: Bearer {stack.token}", "--max-redirects=0", "--suppress-health-check=all"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert "/v1/videos/{video_id}/query 200" in stack.log("gateway").read_text()
