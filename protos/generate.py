"""Regenerate the stubs in videoevolve/rpc/v1 from the .proto files. With --check, only fail if they are stale."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

PROTOS = Path(__file__).resolve().parent
STUBS = PROTOS.parent / "videoevolve" / "rpc" / "v1"


def stub(generated: str) -> str:
    """protoc's module, moved into our package and freed from the release of protobuf that wrote it.

    Its guard refuses any older runtime, though the module holds only a serialised descriptor. vLLM admits older ones.
    """
    text = generated.replace("from videoevolve.v1 import", "from videoevolve.rpc.v1 import")
    text = re.sub(r"'videoevolve\.v1\.(\w+_pb2)'", r"'videoevolve.rpc.v1.\1'", text)
    text = re.sub(r"(?s)_runtime_version\.Validate.*?\n\)\n", "", text)
    text = re.sub(r"(?m)^(.* import runtime_version .*|# Protobuf Python Version.*|# NO CHECKED-IN.*)\n", "", text)
    return "# mypy: ignore-errors\n" + text


def main() -> None:
    sources = sorted(map(str, PROTOS.rglob("*.proto")))
    with TemporaryDirectory() as folder:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTOS}", f"--python_out={folder}"]
        subprocess.run([*protoc, *sources], check=True)
        fresh = {path.name: stub(path.read_text()) for path in Path(folder).rglob("*_pb2.py")}
    kept = {path.name: path.read_text() for path in STUBS.glob("*_pb2.py")}
    stale = sorted(name for name in fresh | kept if fresh.get(name) != kept.get(name))
    if stale and "--check" in sys.argv:
        sys.exit(f"stale stubs: {', '.join(stale)}; run `make protos`")
    for name in stale:
        if name in fresh:
            (STUBS / name).write_text(fresh[name])
        else:
            (STUBS / name).unlink()


if __name__ == "__main__":
    main()
