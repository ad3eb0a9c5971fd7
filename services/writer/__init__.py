"""The frozen perception: Macro extraction, grouping, observations, speech and OCR."""
