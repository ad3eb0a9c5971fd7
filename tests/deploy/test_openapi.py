"""Schemathesis against the stack's own gateway. `SCHEMATHESIS_EXAMPLES` makes the run longer."""

import os
import subprocess
import sys
from pathlib import Path

from tests.scripted.stack import running_stack


def test_no_generated_request_gets_a_server_error(environment, short_video, tmp_path):
    line = [Path(sys.executable).with_name("schemathesis"), "run", "--seed=1", "--phases=coverage,fuzzing"]
    line += ["--checks=not_a_server_error,response_schema_conformance", "--suppress-health-check=all"]
    line += [f"--max-examples={os.environ.get('SCHEMATHESIS_EXAMPLES', 10)}", "--request-timeout=120"]
    line += ["--exclude-path=/v1/events"]  # its reply never ends; /v1/events/page reads the same events
    # A stack of its own, since it deletes the videos that it finds listed.
    with running_stack(tmp_path / "stack", environment) as (stack, caller):
        # With a real id, requests get past the 404 and reach the services.
        config = f'parameters = {{ "path.video_id" = "{caller.add(short_video)}" }}'
        (tmp_path / "schemathesis.toml").write_text(config)
        line += [f"{stack.url}/openapi.json", f"--header=Authorization: Bearer {stack.token}", "--max-redirects=0"]
        for selection in ("--exclude-method=DELETE", "--include-method=DELETE"):
            assert subprocess.run([*line, selection], cwd=tmp_path).returncode == 0
    logged = stack.log("gateway").read_text()
    assert "/query 200" in logged and "DELETE /v1/videos/{video_id} 204" in logged
