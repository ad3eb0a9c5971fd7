"""Make the stack's secrets at its first start, and write them into the files that each program reads.

Usage: python -m deploy.credentials SECRETS PASSWORDS REDIS_ADDRESS

Every service mounts SECRETS. Only the store and its databases mount PASSWORDS.
"""

import os
import sys
from pathlib import Path
from secrets import token_hex


def write(path: Path, text: str) -> None:
    """All at once, since running services read these files."""
    draft = path.with_name(f".{path.name}")
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def secret(path: Path) -> str:
    if not path.exists():
        write(path, token_hex(32))
    return path.read_text()


def main(secrets: Path, passwords: Path, redis_address: str) -> None:
    if chosen := os.environ.get("VIDEOEVOLVE_API_KEY"):
        write(secrets / "token", chosen)
    secret(secrets / "token")

    redis, qdrant = secret(passwords / "redis"), secret(passwords / "qdrant")
    write(passwords / "redis.conf", f"requirepass {redis}\n")
    write(passwords / "qdrant.yaml", f'service:\n  api_key: "{qdrant}"\n')
    store = f'[store]\nredis_url = "redis://:{redis}@{redis_address}"\nqdrant_api_key = "{qdrant}"\n'
    write(passwords / "store.toml", store)

    vllm = secret(secrets / "vllm")
    write(secrets / "vllm.yaml", f'api-key: "{vllm}"\n')
    sections = ("models.writer", "models.retrieval", "models.controller", "embedding")
    write(secrets / "vllm.toml", "".join(f'[{section}]\napi_key = "{vllm}"\n' for section in sections))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
