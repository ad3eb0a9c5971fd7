"""What ranking needs of a layer, without its documents: small enough to keep for a whole library."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.construction.indexing import point_key
from videoevolve.services.tools.keywords import Postings
from videoevolve.services.tools.views import TYPES, Layer

KEYFRAME = TYPES.index("keyframe")


class LayerIndex:
    """Rows are the layer's. `hides` are the rows of the layer `under` it that it replaces."""

    def __init__(self, video_id: str, layer: Layer, under: Layer | None = None) -> None:
        self.starts, self.ends, self.types = layer.starts, layer.ends, layer.types
        self.postings = Postings([document.text for document in layer.documents])
        self.hides = np.array([under.rows[name] for name in layer.rows if name in under.rows] if under else [], np.intp)
        rows = [row for row, document in enumerate(layer.documents) if document.text or document.type == "keyframe"]
        keys = np.array([point_key(video_id, layer.documents[row]) for row in rows], "S32")
        order = np.argsort(keys, kind="stable")
        self._keys, self._rows = keys[order], np.array(rows, np.int32)[order]
        distinct = np.unique(self._keys, return_index=True)[1]
        self.points = np.bincount(self.types[self._rows[distinct]], minlength=len(TYPES))
        """How many vectors it has of each type."""
        self.checked: set[str] = set()
        """The embedders whose vectors were all found."""

    def __len__(self) -> int:
        return len(self.starts)

    def keys(self, pictures: bool) -> tuple[str, ...]:
        chosen = self._keys[(self.types[self._rows] == KEYFRAME) == pictures]
        return tuple(np.unique(chosen).astype(str).tolist())

    def rows_of(self, keys: Sequence[bytes] | NDArray[np.bytes_]) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        """Every row that has one of these point keys, and which of them it has."""
        first = self._keys.searchsorted(keys)
        counts = self._keys.searchsorted(keys, "right") - first
        which = np.repeat(np.arange(len(counts)), counts)
        return which, self._rows[first[which] + np.arange(len(which)) - (np.cumsum(counts) - counts)[which]]
