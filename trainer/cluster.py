"""Starting Ray, joining it, or handing it a whole run. Nothing else imports Ray before this has set it up."""

import os
import secrets
import shlex
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from videoevolve.core.errors import Conflict, InputError, TechnicalError, Unavailable

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
INTERFACE = "lo" if sys.platform == "linux" else "lo0"
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "GLOO_SOCKET_IFNAME": INTERFACE, "NCCL_SOCKET_IFNAME": INTERFACE}


@contextmanager
def ray_session(address: str, gpus: Sequence[str] = ()) -> Iterator[None]:
    """Join the cluster at `address`, or start one that binds and reaches only loopback.

    Left alone, Ray binds the machine's own address and asks the cloud metadata addresses where it is. The variables
    stop the first, and a bootstrap file in its processes' home stops the second. A Ray that is started here has only
    the GPUs with the UUIDs in `gpus`, or every GPU if that is empty.
    """
    with ExitStack() as stack:
        stack.enter_context(_environment(QUIET if address else QUIET | LOOPBACK | _local_token()))
        import ray

        stack.callback(ray.shutdown)
        if address:
            ray.init(address)
        else:
            if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
                raise Conflict("Ray was imported before it could be confined to loopback; import it after training")
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="videoevolve-ray-")))
            (home / "ray_bootstrap_config.yaml").write_text("{}\n")
            visible = {"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {}
            with _environment({"HOME": str(home), **_real_folders(), **visible}):
                ray.init(
                    "local",
                    num_gpus=len(gpus) or None,
                    include_dashboard=False,
                    object_store_memory=2**30,
                    logging_level="warning",
                )
        yield


def _local_token() -> dict[str, str]:
    """Turns on a token that keeps other users out. Ray caches it, so a process has only one."""
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    return {"RAY_AUTH_MODE": "token"}


def _real_folders() -> dict[str, str]:
    """The variables that lead Ray's workers, which get a temporary home, to the user's own folders."""
    import site

    from huggingface_hub.constants import HF_HOME

    return {"HF_HOME": HF_HOME, "PYTHONUSERBASE": site.getuserbase()}


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


async def run_as_job(url: str, command: str, config: Path, *flags: str) -> None:
    """Run a command on the cluster through Ray Jobs, and follow its log. The cluster must see this working folder."""
    with _environment(QUIET | LOOPBACK):
        from ray.job_submission import JobStatus, JobSubmissionClient

    words = shlex.join(["videoevolve", command, str(config.absolute()), "--ray", "auto", *flags])
    try:
        with _environment({"RAY_API_SERVER_ADDRESS": url}):  # Ray lets its variables win over the argument
            client = JobSubmissionClient(url)
        job = client.submit_job(entrypoint=f"cd {shlex.quote(os.getcwd())} && {words}")
        print(f"submitted Ray job {job}; it goes on if this command is stopped", file=sys.stderr)
        async for text in client.tail_job_logs(job):
            print(text, end="", file=sys.stderr)
        ended = client.get_job_info(job)
    except (OSError, RuntimeError) as error:
        raise Unavailable(f"the Ray Jobs server at {url} failed: {error}") from None
    if ended.driver_exit_code == 2:  # the command's code for bad input, which includes a failed check
        raise InputError(f"Ray job {job} refused its input or its setup; its log says why")
    if ended.status != JobStatus.SUCCEEDED:
        raise TechnicalError(f"Ray job {job} ended as {ended.status}")
