"""What a replica does: one model reading clips, from a bundle that may be replaced while it runs."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import structlog

from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.errors import GatewatchError
from gatewatch.events import Opinion
from gatewatch.infrared import InfraredClip, InfraredFrame
from gatewatch.models import Model, load_model
from gatewatch.models.card import Card
from gatewatch.models.cascade import Stage

log = structlog.get_logger(__name__)


class Reader:
    def __init__(self, stage: Stage, load: Callable[[str], Model] = load_model) -> None:
        self._planned, self._load = stage, load
        self._refusal: str | None = None
        self._current = self._warmed_up(Stage.open(stage.model, stage.votes))

    def read(self, clips: Sequence[Clip]) -> list[Opinion | None]:
        """None for a clip that the model cannot read. The others are unaffected."""
        stage, model = self._current
        try:
            return [opinion if _is_sound(opinion) else None for opinion in stage.opinions(model, clips)]
        except Exception as error:  # Decoders and runtimes share no narrower base.
            if len(clips) > 1:
                return [opinion for clip in clips for opinion in self.read([clip])]
            log.warning("cannot read a clip", model=stage.card.name, cause=f"{error!r:.300}")
            return [None]

    def check(self) -> None:
        """Raises unless the model infers."""
        _try_out(*self._current)

    def refresh(self) -> None:
        """Change to the bundle on disk if it is new, whole and works. Safe beside `read`."""
        try:
            stage = Stage.open(self._planned.model, self._planned.votes)
            if stage.card != self._current[0].card:
                self._current = self._warmed_up(stage)
                log.info("model replaced", model=stage.card.name)
            self._refusal = None
        except Exception as error:  # Whatever is wrong with the new bundle, the old one still works.
            if str(error) != self._refusal:
                log.error("the bundle on disk cannot be used, so the model stays", cause=str(error))
            self._refusal = str(error)

    def _warmed_up(self, stage: Stage) -> tuple[Stage, Model]:
        if _needs(stage.card) != _needs(self._planned.card):
            raise GatewatchError(f"{stage.model} now needs other infrared than before; restart inference")
        model = self._load(stage.model)
        _try_out(stage, model)
        return stage, model


def _needs(card: Card) -> tuple[bool, bool]:
    return card.encoding.infrared is not None, card.rendered_infrared


def _is_sound(opinion: Opinion) -> bool:
    return math.isfinite(sum(opinion.probabilities.values()))


def _try_out(stage: Stage, model: Model) -> None:
    joints, box = stage.card.encoding.joints, (0, 0, 64, 64)
    noise = np.random.default_rng(0).random((len(CLIP_TIMES), len(joints), 3), np.float32)
    picture = InfraredFrame(0, cv2.imencode(".jpg", np.zeros(box[2:], np.uint8))[1].tobytes(), box, {})
    clip = Clip(noise, joint_names=joints, infrared=InfraredClip((picture,), box))
    if not _is_sound(stage.opinions(model, [clip])[0]):
        raise GatewatchError(f"{stage.model} gives probabilities that are not numbers")
