"""Examples to batches of network inputs, doing once whatever augmentation does not change."""

from collections.abc import Iterator, Sequence

import numpy as np

from gatewatch.encoders import Encoding, Inputs
from gatewatch.encoders.infrared_crop import Grey, InfraredCrop
from gatewatch.errors import GatewatchError
from gatewatch.skeleton import Floats
from gatewatch_training.augmentation import Augmentation
from gatewatch_training.datasets import Example

CACHE_BYTES = 2 << 30
"""Encodings past this are made afresh each time."""


class Batches:
    def __init__(self, examples: Sequence[Example], encoding: Encoding, classes: Sequence[str]) -> None:
        self.examples, self.encoding = examples, encoding
        self.labels = np.array([classes.index(example.label) for example in examples], np.int64)
        self.rendered_infrared = False
        """Whether any infrared read so far was drawn by the simulator."""
        self._skeletons: dict[int, Floats] = {}
        self._videos: dict[int, Grey] = {}
        self._room = CACHE_BYTES

    def __len__(self) -> int:
        return len(self.examples)

    def plain(self, rows: Sequence[int]) -> Inputs:
        """Exactly what serving would give the network."""
        return self.augmented(rows, Augmentation(), None)

    def in_order(self, size: int) -> Iterator[Inputs]:
        return (self.plain(range(start, min(start + size, len(self)))) for start in range(0, len(self), size))

    def augmented(
        self, rows: Sequence[int], changes: Augmentation, rng: np.random.Generator | None
    ) -> Inputs:
        inputs: Inputs = {}
        if self.encoding.skeleton:
            if rng and changes.movement:
                clips = [changes.movement.apply(self.examples[row].clip, rng) for row in rows]
                inputs = self.encoding.encode_skeletons(clips)
            else:
                inputs["skeleton"] = np.stack([self._skeleton(row) for row in rows])
            if rng and changes.picture:
                inputs["skeleton"] = np.stack([changes.picture.apply(one, rng) for one in inputs["skeleton"]])
        if crop := self.encoding.infrared:
            videos = [self._video(row, crop, rng) for row in rows]
            if rng and changes.video:
                videos = [changes.video.apply(video, rng) for video in videos]
            inputs["infrared"] = np.stack(videos)
        return inputs

    def _skeleton(self, row: int) -> Floats:
        if row in self._skeletons:
            return self._skeletons[row]
        encoded: Floats = self.encoding.encode_skeletons([self.examples[row].clip])["skeleton"][0]
        if self._room > 0:
            self._skeletons[row] = encoded
            self._room -= encoded.nbytes
        return encoded

    def _video(self, row: int, crop: InfraredCrop, rng: np.random.Generator | None) -> Grey:
        if row not in self._videos:
            example = self.examples[row]
            video = example.with_infrared().infrared
            if video is None:
                raise GatewatchError(f"this model reads infrared, and a clip of {example.label} has none")
            self.rendered_infrared |= video.rendered
            if self._room <= 0:
                return crop.cropped(video, crop.sample(len(video.frames), rng))
            self._videos[row] = crop.cropped(video, np.arange(len(video.frames)))
            self._room -= self._videos[row].nbytes
        return self._videos[row][crop.sample(len(self._videos[row]), rng)]
