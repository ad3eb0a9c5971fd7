"""The defaults that depend on the profile, and on whether a model is served or local."""

from videoevolve.settings.models import ROLES, Models
from videoevolve.settings.root import Settings
from videoevolve.settings.trees import Tree, merge

PAPER: Tree = {
    "models": {
        "writer": {"name": "Qwen/Qwen3.8-27B", "vllm": True, "concurrency": 32},
        "retrieval": {
            "name": "Qwen/Qwen3-VL-8B-Instruct",
            "vllm": True,
            "context": 65_536,
            "max_output": 8192,
            "concurrency": 256,
            "cache_tokens": 340_000,
        },
        "controller": {
            "name": "Qwen/Qwen3.5-4B",
            "vllm": True,
            "context": 48_000,
            "max_output": 512,
            "concurrency": 128,
        },
    },
    "sampling": {"mode": "exact", "skip_repeats": False},
    "writer": {
        "style": "records",
        "ocr": False,
        "speech_model": "",
        "tokenizer": "Qwen/Qwen3.5-4B",
        "searchable_transcript": False,
    },
    "embedding": {
        "model": "Qwen/Qwen3-Embedding-8B",
        "query_prefix": "Instruct: Find the notes on a video that answer the query\nQuery:",
        "image_model": "",
    },
    "retrieval": {"policy": "agent"},
    "answering": {"min_confidence": 0.0, "verify_agent": False},
    "augment": {"strategy": "learned"},
    "evaluation": {"seeds": (17, 29, 43, 71), "concurrency": 64, "builders": 32},
}


def profile_defaults(given: Settings) -> Tree:
    """What the profile and the top-level model keys mean for each setting that the user left out."""
    roles: Tree = {}
    urls = {role: getattr(given.models, role).url or given.model_url for role in ROLES}
    for role, url in urls.items():
        roles[role] = {"url": url} | ({"name": given.model} if given.model or url else {})
        if url == given.model_url:  # a key goes only to its own URL
            roles[role]["api_key"] = given.model_api_key
    if given.profile == "paper":
        return merge(merge({"models": roles}, PAPER), {"models": roles} if given.model else {})
    served = {role: bool(url) for role, url in urls.items()}
    if "profile" in given.model_fields_set:
        served = dict.fromkeys(ROLES, given.profile == "endpoint")
    return {
        "profile": "endpoint" if any(served.values()) else "local",
        "models": roles,
        "writer": {"style": "records" if served["writer"] else "captions"},
        "retrieval": {
            "policy": "agent" if served["retrieval"] else "guided",
            "abstain_early": True,
            "extended_tools": True,
        },
        "answering": {"reader": "model" if served["retrieval"] else "local"},
    }


def notes_defaults(models: Tree) -> Tree:
    """The Writer's model where that is served, unless the user names another; else the small local one."""
    own = models.get("notes", {})
    if own.get("url"):
        return {"name": ""}
    if models["writer"].get("url") and not own.keys() & {"name", "url"}:
        return dict(models["writer"])
    return Models().notes.model_dump(exclude_unset=True)
