"""The compose files as Docker Compose reads them. No container is started."""

import json
import os
import re
import shutil
import subprocess
from functools import cache

import pytest
import yaml

from deploy import credentials
from deploy.stack import ROOT
from videoevolve.settings import load_settings
from videoevolve.trainer.dispatch import SERVICES

SETUPS = [(), ("paper",), ("one-gpu",), ("prometheus",), ("rollouts",), ("paper", "ray", "rollouts", "prometheus")]
HOST_GATEWAY = "host.docker.internal:host-gateway"
each_setup = pytest.mark.parametrize("overrides", SETUPS, ids=lambda overrides: "+".join(overrides) or "base")


@cache
def services(overrides, *flags):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(compose[0]) or subprocess.run([*compose, "version"], capture_output=True).returncode:
        pytest.skip("Docker Compose is not installed")
    files = ["docker-compose.yml", *(f"deploy/compose.{name}.yml" for name in overrides)]
    line = [*compose, *flags, *(f"--file={name}" for name in files), "config", "--format=json"]
    done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_every_override_is_checked():
    shipped = {path.name.split(".")[1] for path in (ROOT / "deploy").glob("compose.*.yml")}
    assert shipped == {name for overrides in SETUPS for name in overrides}


def test_only_the_gateway_is_published_and_nothing_runs_as_root():
    assert [name for name, service in services(()).items() if "ports" in service] == ["gateway"]
    assert {service["user"] for service in services(()).values()} == {"1000:1000"}


def test_the_services_that_call_models_can_name_the_host():
    for name in ("writer", "embedding", "policy"):
        assert services(())[name]["extra_hosts"] in (["host.docker.internal=host-gateway"], [HOST_GATEWAY])


@each_setup
def test_images_are_pinned_ports_are_on_loopback_and_servers_have_health_checks(overrides):
    built = [service["image"] for service in services(overrides).values() if "build" in service]
    for name, service in services(overrides).items():
        assert service["image"] in built or re.search(r":v?\d+\.\d+\.\d+", service["image"]), name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ())), name
        assert name == "credentials" or service["healthcheck"]["test"], name


@each_setup
def test_each_service_has_valid_settings_a_token_and_keys_for_its_servers(overrides, tmp_path, monkeypatch):
    for folder in ("secrets", "passwords"):
        (tmp_path / folder).mkdir()
    credentials.main(tmp_path / "secrets", tmp_path / "passwords", "redis:6379")
    everything = services(overrides)
    for name, service in everything.items():
        if "VIDEOEVOLVE_HOME" not in service.get("environment", {}):
            continue
        environment = {key: it.replace("/state", str(tmp_path)) for key, it in service["environment"].items()}
        monkeypatch.setattr(os, "environ", environment)
        settings = load_settings()
        assert len(settings.token) == 64
        for callee, address in settings.services:
            assert not address or address == f"{callee}:{everything[callee]['environment']['VIDEOEVOLVE_SERVER__PORT']}"
        models = {"writer": [settings.models.writer], "embedding": [settings.embedding]}
        models["policy"] = [settings.models.retrieval, settings.models.controller]
        for model in (model for model in models.get(name, ()) if model.url):
            server = everything[model.url.split("/")[2].partition(":")[0]]
            assert server["command"][0] == getattr(model, "name", settings.embedding.model)
            assert model.api_key.get_secret_value() == (tmp_path / "secrets" / "vllm").read_text()
            assert server["networks"].keys() & service["networks"].keys()


def test_on_eight_gpus_everything_has_its_place_and_an_episodes_pictures_fit():
    everything = services(("paper", "ray"), "--env-file=deploy/eight-gpus.env")
    shares = dict.fromkeys("01234567", 0.0)
    for service in everything.values():
        for device in service.get("deploy", {}).get("resources", {}).get("reservations", {}).get("devices", ()):
            stated = re.search(r"--gpu-memory-utilization (\S+)", " ".join(service["command"]))
            for gpu in device["device_ids"]:
                shares[gpu] += float(stated[1]) if stated else 1.0
    assert all(0.8 < share <= 1 for share in shares.values()), shares
    budgets = load_settings(home=ROOT, profile="paper").retrieval
    for name in ("vllm-writer", "vllm-writer-2", "vllm-retrieval"):
        command = everything[name]["command"]
        limit = json.loads(command[command.index("--limit-mm-per-prompt") + 1])["image"]
        assert limit >= budgets.slots * budgets.frames_per_call
    assert all(f"VIDEOEVOLVE_SERVICES__{name.upper()}" in everything["ray-head"]["environment"] for name in SERVICES)


def test_prometheus_finds_every_replica_at_its_port():
    (job,) = yaml.safe_load((ROOT / "deploy/prometheus.yml").read_text())["scrape_configs"]
    scraped = {name: str(found["port"]) for found in job["dns_sd_configs"] for name in found["names"]}
    settings = {name: service.get("environment", {}) for name, service in services(("prometheus",)).items()}
    assert scraped == {
        name: own.get("VIDEOEVOLVE_SERVER__METRICS_PORT", own["VIDEOEVOLVE_SERVER__PORT"])
        for name, own in settings.items()
        if "VIDEOEVOLVE_HOME" in own
    }


def test_secrets_are_kept_between_starts_and_the_user_may_choose_the_token(tmp_path, monkeypatch):
    def start():
        credentials.main(tmp_path, tmp_path, "redis:6379")
        return [(tmp_path / name).read_text() for name in ("token", "redis", "qdrant", "vllm")]

    first = start()
    assert len(set(first)) == 4 and start() == first
    monkeypatch.setenv("VIDEOEVOLVE_API_KEY", "chosen")
    assert start() == ["chosen", *first[1:]]
