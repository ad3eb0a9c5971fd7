"""The object detector. Every call blocks."""

import io
import json
from functools import cached_property
from typing import Any

from videoevolve.core.errors import InputError
from videoevolve.core.ports.reading import Detections
from videoevolve.core.retrieval.evidence import Box
from videoevolve.engines.hub import CONFIGS, first_line, model_folder
from videoevolve.engines.pretrained import shared_model

LOWEST_SCORE = 0.1
PICTURE_SIZE = {"shortest_edge": 544, "longest_edge": 1000}
"""Smaller than DETR's own 800, which takes over twice as long and finds no more in frames of this size."""
COCO_NUMBERS, UNTAUGHT_NUMBERS = 91, frozenset((0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83))
"""COCO numbers 91 classes but has examples of 80. A configuration may name the rest, which the model never finds."""


class Detector:
    def __init__(self, name: str) -> None:
        self._name = name

    def labels(self) -> tuple[str, ...]:
        """Reads the model's configuration, and none of its weights."""
        config = json.loads((model_folder(self._name, CONFIGS) / "config.json").read_bytes())
        labels = config.get("id2label", {})
        untaught = UNTAUGHT_NUMBERS if len(labels) == COCO_NUMBERS else frozenset()
        return tuple(label for number, label in labels.items() if int(number) not in untaught)

    def detect(self, jpegs: list[bytes]) -> list[Detections]:
        return [self._detect(jpeg) for jpeg in jpegs]

    def _detect(self, jpeg: bytes) -> Detections:
        model, processor = shared_model("AutoModelForObjectDetection", self._name), self._processor
        import torch
        from PIL import Image

        try:
            picture = Image.open(io.BytesIO(jpeg)).convert("RGB")
        except OSError as error:
            raise InputError(f"A frame is not a readable picture: {first_line(error)}") from None
        pixels = processor(picture, size=PICTURE_SIZE, return_tensors="pt").pixel_values
        with torch.inference_mode():
            output = model(pixel_values=pixels.to(model.device, model.dtype))
        output.logits, output.pred_boxes = output.logits.float(), output.pred_boxes.float()
        (found,) = processor.post_process_object_detection(output, threshold=LOWEST_SCORE)
        rows = zip(found["labels"].tolist(), found["scores"].tolist(), found["boxes"].tolist(), strict=True)
        boxes = [Box(model.config.id2label[label], score, *corners) for label, score, corners in rows]
        return Detections(tuple(sorted(boxes, key=lambda box: -box.score)))

    @cached_property
    def _processor(self) -> Any:
        from transformers import AutoImageProcessor

        return AutoImageProcessor.from_pretrained(model_folder(self._name))
