"""One model reads every passage, and slower ones give a second opinion on the few that call for it.

`Plan` holds the rules and loads no weights, so that a server can keep each model in its own replicas.
`Cascade` follows a plan in one process.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from gatewatch.clips import Clip
from gatewatch.errors import InputError
from gatewatch.events import BEHAVIOURS, Behaviour, Opinion, Passage, Sighting, Verdict
from gatewatch.models import Model, load_model
from gatewatch.models.bundle import Bundle
from gatewatch.models.card import Card

FIRST = "swift"
SECOND_OPINIONS = {"densenet": False, "fusion": False}
"""The bundled second opinions, and whether each votes. docs/models.md has the measurements."""
SURE = 0.9
"""A first opinion that gives `normal` at least this much needs no second."""


@dataclass(frozen=True)
class Stage:
    model: str
    """What `load_model` takes."""
    card: Card
    votes: bool = True

    @classmethod
    def open(cls, model: str, votes: bool = True) -> Self:
        card = Bundle.open(model).card
        if "normal" not in card.classes or not set(card.classes) <= set(BEHAVIOURS):
            raise InputError(
                model,
                f"a model for gates has the class normal and any of {', '.join(BEHAVIOURS[1:])}; "
                f"this one has {', '.join(card.classes)}",
            )
        if not card.reads_passages:
            raise InputError(model, "this model learnt from clips with no gate in them; train it with --site")
        return cls(model, card, votes)

    def reads(self, clip: Clip) -> bool:
        """Whether the clip has what the model needs. One trained on rendered infrared reads no other."""
        if self.card.encoding.infrared is None:
            return True
        return clip.infrared is not None and (clip.infrared.rendered or not self.card.rendered_infrared)

    def opinions(self, model: Model, clips: Sequence[Clip]) -> list[Opinion]:
        """`model` is this stage's, loaded; `clips` are ones that it reads."""
        return [
            Opinion(self.card.name, dict(zip(self.card.classes, row, strict=True)), self.votes)
            for row in model.predict(clips).tolist()
        ]


@dataclass(frozen=True)
class Plan:
    firsts: tuple[Stage, ...]
    """In order of preference. The last reads skeletons alone, and so every clip."""
    seconds: tuple[Stage, ...] = ()

    @classmethod
    def load(cls, model: str | None = None) -> Self:
        """The default cascade, or `model` alone, with `swift` standing in where it lacks infrared."""
        if model is None:
            return cls((Stage.open(FIRST),), tuple(Stage.open(*second) for second in SECOND_OPINIONS.items()))
        chosen = Stage.open(model)
        return cls((chosen, Stage.open(FIRST)) if chosen.card.encoding.infrared else (chosen,))

    @property
    def stages(self) -> tuple[Stage, ...]:
        return self.firsts + self.seconds

    def first(self, clip: Clip) -> Stage:
        return next(stage for stage in self.firsts if stage.reads(clip))

    def second_opinions(self, first: Opinion, clip: Clip) -> list[Stage]:
        """The stages to ask next. A verdict can do without them, so they are the first load to shed."""
        return [stage for stage in self.seconds if stage.reads(clip)] if in_doubt(first) else []


def in_doubt(first: Opinion) -> bool:
    """Whether a passage is suspicious or uncertain, and so worth a second opinion."""
    return first.probabilities["normal"] < SURE


def combine(passage: Passage, opinions: Sequence[Opinion]) -> Verdict:
    """The verdict from the mean of the voting opinions."""
    return Verdict(passage, *consensus([opinion for opinion in opinions if opinion.votes]), tuple(opinions))


def consensus(opinions: Sequence[Opinion]) -> tuple[Behaviour, float]:
    """The likeliest behaviour by the opinions' mean, and that mean. With no opinion, nobody is accused."""
    count = max(len(opinions), 1)
    mean = {name: sum(one.probabilities.get(name, 0.0) for one in opinions) / count for name in BEHAVIOURS}
    behaviour = max(BEHAVIOURS, key=mean.__getitem__)
    return behaviour, mean[behaviour]


@dataclass
class Cascade:
    plan: Plan
    models: dict[str, Model] = field(default_factory=dict)
    """Those loaded so far: a second opinion loads when it is first called for."""

    @classmethod
    def load(cls, model: str | None = None) -> Self:
        plan = Plan.load(model)
        return cls(plan, {stage.model: load_model(stage.model) for stage in plan.firsts})

    def judge(self, sightings: Sequence[Sighting]) -> list[Verdict]:
        clips = [sighting.clip for sighting in sightings]
        firsts = self._ask(clips, [[self.plan.first(clip)] for clip in clips])
        wanted = [
            self.plan.second_opinions(first, clip) for (first,), clip in zip(firsts, clips, strict=True)
        ]
        return [
            combine(sighting.passage, first + seconds)
            for sighting, first, seconds in zip(sightings, firsts, self._ask(clips, wanted), strict=True)
        ]

    def _ask(self, clips: Sequence[Clip], wanted: Sequence[Sequence[Stage]]) -> list[list[Opinion]]:
        """Each clip's opinions from the stages wanted for it, in one batch a stage."""
        opinions: list[list[Opinion]] = [[] for _ in clips]
        for stage in self.plan.stages:
            if rows := [row for row, stages in enumerate(wanted) if stage in stages]:
                if stage.model not in self.models:
                    self.models[stage.model] = load_model(stage.model)
                batch = stage.opinions(self.models[stage.model], [clips[row] for row in rows])
                for row, opinion in zip(rows, batch, strict=True):
                    opinions[row].append(opinion)
        return opinions
