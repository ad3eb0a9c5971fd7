"""The `sh` and `python` blocks of the docs run as printed, with scripted models, and their links and paths exist."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.scripted.gateway import subtitle_file
from tests.scripted.programs import require_programs
from tests.scripted.stack import scripted_environment, scripted_models
from videoevolve.settings import Settings, load_settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SERVE = "videoevolve serve\n"
ADDRESS = "http://127.0.0.1:8000"


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in found if language in languages]


def furnish(folder):
    """The files that the examples name."""
    (folder / "recordings").mkdir()
    for name in ("talk.mp4", "recordings/copy.mp4"):
        shutil.copy(ROOT / "examples" / "island.mp4", folder / name)
    subtitle_file(folder / "words.srt", "The ferry leaves at noon.", second=10)
    (folder / "questions.jsonl").write_text(blocks(ROOT / "docs/evaluation.md", "json")[0][1])


@contextmanager
def serving(folder, environment):
    command = [sys.executable, "-m", "videoevolve", "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


# The example in grpc.md needs the services, and tests/deploy runs it against them.
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "sh", "python") and page.name != "grpc.md"],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path):
    def run(language, code):
        program = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
        done = subprocess.run([*program, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"

    require_programs("curl", "jq")
    furnish(tmp_path)
    with scripted_models() as (_, models_url):
        environment = scripted_environment(models_url, HOME=str(tmp_path / "home"))
        environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
        for language, code in blocks(page, "sh", "python"):
            if code == SERVE or ADDRESS in code:
                with serving(tmp_path, environment) as url:
                    run(language, code.replace(SERVE, f"curl -sf {ADDRESS}/").replace(ADDRESS, url))
            else:
                run(language, code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    paths = re.findall(r"`((?:videoevolve|services|trainer|configs|tests|deploy|examples|benchmarks)/[\w./-]*)`", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_settings_page_has_a_valid_file_and_every_setting_is_in_the_docs(tmp_path):
    (path := tmp_path / "config.toml").write_text(blocks(ROOT / "docs/settings.md", "toml")[0][1])
    settings = load_settings(path)
    assert (settings.retrieval.policy, settings.writer.style) == ("agent", "captions")
    docs, values = "".join(page.read_text() for page in PAGES), Settings.model_dump(settings)
    names = list(values.pop("models")["writer"])
    del values["services"]
    for key, value in values.items():
        names += [f"{key}.{inner}" for inner in value] if isinstance(value, dict) else [key]
    assert [name for name in names if f"`{name}`" not in docs] == []
