"""Whisper's weights in CTranslate2's format, which faster-whisper runs."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from videoevolve.core.codec import content_id
from videoevolve.core.errors import ModelRejected
from videoevolve.engines.hub import WEIGHTS, first_line, import_transformers, model_folder
from videoevolve.library.disk import room_needed

CONVERTED_WEIGHTS = "model.bin"


def converted_folder(name: str) -> Path:
    """The model's own folder if it is in CTranslate2's format. Otherwise a copy that is converted on first use.

    The copy is kept in the Hugging Face cache, so that all libraries on a machine share it.
    """
    source = model_folder(name, (*WEIGHTS, CONVERTED_WEIGHTS))
    if (source / CONVERTED_WEIGHTS).exists():
        return source

    from huggingface_hub import cached_assets_path

    stamps = sorted((file.name, file.stat().st_size, file.stat().st_mtime) for file in source.glob("*.safetensors"))
    with room_needed():
        cache = cached_assets_path("videoevolve", "ctranslate2", "whisper")
        target = cache / content_id(str(source.resolve()), stamps)
        if not target.exists():
            with FileLock(target.with_suffix(".lock")):
                if not target.exists():
                    _convert(name, source, target)
    return target


def _convert(name: str, source: Path, target: Path) -> None:
    print(f"Converting {name} for faster-whisper, which is done once", file=sys.stderr)
    import_transformers()
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoFeatureExtractor, AutoTokenizer

    # The finished folder is moved into place, so that a killed conversion is never taken for a model.
    with TemporaryDirectory(dir=target.parent) as scratch:
        partial = Path(scratch) / "model"
        try:
            TransformersConverter(str(source)).convert(str(partial), quantization="int8")
            AutoTokenizer.from_pretrained(source).save_pretrained(partial)
            AutoFeatureExtractor.from_pretrained(source).save_pretrained(partial)
        except ValueError as error:
            raise ModelRejected(f"{name} cannot be used as a Whisper model: {first_line(error)}") from None
        partial.rename(target)
