"""Finding and recognising the lines of text in one picture, with RapidOCR."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from videoevolve.core.errors import ModelRejected, Unavailable
from videoevolve.engines.hub import first_line
from videoevolve.engines.resident import Resident
from videoevolve.services.writer.pictures import Picture, PixelBox

MIN_SCORE = 0.8
"""The least confidence of the recogniser, from 0 to 1, at which its text is kept."""
MIN_LONE_SCORE = 0.98
"""The score that a single character needs, since it is more often an icon."""
MAX_SIDE = 2560
"""The longest side that the detector sees. Lines are still cut from the picture at its full size."""
MIN_SIDE = 8
"""The shortest side, in pixels, of a picture that is read."""
MAX_ASPECT = 60
"""The greatest ratio between the sides of a picture that is read."""
LINE_ASPECT = 4.0
"""A box is line-shaped if it is at least this many times as wide as it is high."""
LINE_SCORE = 0.7
"""A line-shaped box with at least this score from the detector is writing, even if nothing can be read in it."""
UNDERSCORE_ROOM = np.array([[0, 0], [0, 0], [0, 2], [0, 2]])
"""Moves a box's two lower corners down, since the detector may cut off the underscores of small code."""
MIN_DENSITY = 0.4
"""The fewest characters in a width of one line height. Fewer means that letters of an unknown script were skipped."""


@dataclass(frozen=True, slots=True)
class TextBox:
    """Words that the detector found together. `text` is empty for writing that was not read."""

    text: str
    score: float
    box: PixelBox


TextBoxes = tuple[TextBox, ...]
"""A reading: all the text that was found in one picture."""


class TextRecogniser:
    """Reads Latin, Chinese and Japanese. Each of `scripts` adds a recogniser, and a line goes to the surest of them.

    A script is a name that RapidOCR knows, such as `cyrillic`, or the path of one of its recognition models.
    """

    def __init__(self, scripts: Sequence[str] = ()) -> None:
        self._engine = Resident(lambda: _rapid_ocr({}))
        self._other_engines = Resident(lambda: [_script_engine(script) for script in scripts])

    def read(self, picture: Picture, min_height: int = 0) -> TextBoxes:
        """The picture's text. A line less than `min_height` pixels high gets a box, but is left unread."""
        from rapidocr.utils.process_img import get_rotate_crop_image

        short_side, long_side = sorted(picture.shape[:2])
        if short_side < MIN_SIDE or long_side > MAX_ASPECT * short_side:
            return ()
        picture = np.ascontiguousarray(picture)
        found = self._engine.get()(picture, use_rec=False)
        if found.boxes is None:
            return ()
        pieces = []
        for corners, certainty in zip(found.boxes, found.scores, strict=True):
            (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
            box = PixelBox(int(left), int(top), int(right) + 1, int(bottom) + 1)
            if box.height < min_height:
                pieces.append(TextBox("", 0.0, box))
                continue
            crop = get_rotate_crop_image(picture, (corners + UNDERSCORE_ROOM).astype(np.float32))
            is_writing = certainty >= LINE_SCORE and box.width >= LINE_ASPECT * box.height
            text, score = self._line(crop, is_writing)
            if text or is_writing:
                pieces.append(TextBox(text, score, box))
        return tuple(pieces)

    def _line(self, crop: Picture, is_writing: bool) -> tuple[str, float]:
        """One line's text and score, from the recogniser with the highest product of score and letters read."""
        text, score = _recognised(self._engine.get(), crop)
        if is_writing or text:
            # Cyrillic can pass for Latin look-alikes, so the other scripts are tried even where text was read.
            attempts = [(text, score), *(_recognised(engine, crop) for engine in self._other_engines.get())]
            text, score = max(attempts, key=lambda attempt: attempt[1] * sum(map(str.isalnum, attempt[0])))
        return text, score


def _recognised(engine: Any, crop: Picture) -> tuple[str, float]:
    """The text and its score, or nothing where the reading cannot be trusted."""
    result = engine.recognize_txt([crop])
    text, score = " ".join(result.txts[0].split()), float(result.scores[0])
    letters = sum(map(str.isalnum, text))
    is_complete = len(text.replace(" ", "")) >= MIN_DENSITY * crop.shape[1] / crop.shape[0]
    is_sure = score >= (MIN_SCORE if letters > 1 else MIN_LONE_SCORE)
    return (text, score) if letters and is_complete and is_sure else ("", 0.0)


def _script_engine(script: str) -> Any:
    """RapidOCR with the recognition model of one more script, loaded now so that a bad name fails here."""
    from huggingface_hub import cached_assets_path
    from rapidocr import ModelType, OCRVersion
    from rapidocr.utils.download_file import DownloadFileException

    params: dict[str, Any] = {"Rec.ocr_version": OCRVersion.PPOCRV5, "Rec.model_type": ModelType.MOBILE}
    if script.endswith(".onnx"):
        # RapidOCR names its files after their script, and reverses a line only where it is told `arabic`.
        path = Path(script).expanduser()
        params |= {"Rec.model_path": str(path), "Rec.lang_type": "arabic" if "arabic" in path.name else "ch"}
    else:
        folder = cached_assets_path("videoevolve", "rapidocr")
        params |= {"Global.model_root_dir": str(folder), "Rec.lang_type": script}
        if not any(folder.glob(f"{script}_*.onnx")):
            print(f"Downloading RapidOCR's {script} model from ModelScope", file=sys.stderr)
    try:
        engine = _rapid_ocr(params)
        engine.recognize_txt([np.zeros((48, 48, 3), np.uint8)])  # RapidOCR loads a model when it is first used
    except DownloadFileException as error:
        raise Unavailable(f"Could not download the OCR model for {script}: {first_line(error)}") from None
    except Exception as error:  # RapidOCR and ONNX Runtime share no narrower class
        raise ModelRejected(f"`writer.ocr_scripts`: {script} could not be loaded: {first_line(error)}") from None
    return engine


def _rapid_ocr(params: dict[str, Any]) -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_cls": False,
            "Global.max_side_len": MAX_SIDE,
            # By default small pictures are enlarged, at up to ten times the cost.
            "Det.limit_type": "max",
            "Det.limit_side_len": MAX_SIDE,
            # It runs beside other models, and ONNX Runtime's idle threads spin.
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
            **params,
        }
    )
