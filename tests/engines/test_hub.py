import os
import re
import subprocess
import sys

import pytest

from tests.scripted.server import ScriptedServer
from videoevolve.core.errors import InputError, ModelRejected
from videoevolve.engines.hub import CONFIGS, REVISIONS, model_folder, pick_device
from videoevolve.settings import LOCAL_MODEL, load_settings

DESCRIBE = """
import asyncio, sys
from videoevolve.engines import open_engine
from videoevolve.settings import ModelSettings
print(asyncio.run(open_engine(ModelSettings(name="someone/model")).describe()).context, "torch" in sys.modules)
"""


def test_describing_a_cached_model_needs_neither_the_network_nor_torch(tmp_path):
    repository = tmp_path / "models--someone--model"
    for name, text in ("refs/main", "a" * 40), (f"snapshots/{'a' * 40}/config.json", '{"max_position_embeddings": 77}'):
        (repository / name).parent.mkdir(parents=True)
        (repository / name).write_text(text)
    with ScriptedServer() as hub:
        environment = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": hub.url}
        run = subprocess.run([sys.executable, "-c", DESCRIBE], env=environment, capture_output=True, text=True)
    assert (run.stdout, run.stderr, hub.requests) == ("77 False\n", "", [])


async def test_a_name_that_is_no_model_says_so(engine_for, tmp_path):
    with pytest.raises(ModelRejected, match="holds no model"):
        await engine_for(str(tmp_path)).describe()
    with pytest.raises(ModelRejected, match="neither a folder nor"):
        await engine_for(str(tmp_path / "missing")).describe()


def test_a_device_that_is_not_there_is_the_users_to_fix():
    with pytest.raises(InputError, match="cuda:99"):
        pick_device("cuda:99")


def test_every_default_model_has_a_pinned_revision(tmp_path):
    defaults = load_settings(home=tmp_path).model_dump_json(exclude={"home"})
    assert set(re.findall(r'"([\w.-]+/[\w.-]+)"', defaults)) <= set(REVISIONS)


def test_a_pinned_model_is_read_from_its_own_commit():
    assert model_folder(LOCAL_MODEL, CONFIGS).name == REVISIONS[LOCAL_MODEL]
