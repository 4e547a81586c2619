"""What each second opinion would add by voting, on fresh passages of the people and styles held out.

Run `python -m benchmarks.models_cascade [MOCAP_FOLDER]`.
"""

import sys
from collections import Counter
from pathlib import Path

from gatewatch.events import Opinion
from gatewatch.models import load_model
from gatewatch.models.cascade import Plan, consensus, in_doubt
from gatewatch.settings.policy import PolicySettings
from gatewatch_training.datasets.gates import gate_examples

PASSAGES = 20_000
SEED = 2**31 + 1
VOTERS = [(), ("densenet",), ("fusion",), ("densenet", "fusion")]


def outcomes(mocap: Path | None) -> dict[tuple[str, ...], Counter[str]]:
    """For each choice of voters: frauds caught and missed, and false alerts."""
    plan, examples = Plan.load(), gate_examples(PASSAGES, SEED, "validation", mocap, infrared=True)
    first = plan.firsts[0].opinions(load_model(plan.firsts[0].model), [example.clip for example in examples])
    models = {stage.model: load_model(stage.model) for stage in plan.seconds}
    counts: dict[tuple[str, ...], Counter[str]] = {voters: Counter() for voters in VOTERS}
    for example, opinion in zip(examples, first, strict=True):
        seconds: list[Opinion] = []
        if in_doubt(opinion):
            clip = example.with_infrared()
            seconds = [stage.opinions(models[stage.model], [clip])[0] for stage in plan.seconds]
        for voters, count in counts.items():
            behaviour, confidence = consensus([opinion, *(one for one in seconds if one.model in voters)])
            alert = behaviour != "normal" and confidence >= PolicySettings().min_confidence
            if example.label == "normal":
                count["false alerts" if alert else "left alone"] += 1
            else:
                count["caught" if alert and behaviour == example.label else "missed"] += 1
    return counts


if __name__ == "__main__":
    for voters, count in outcomes(Path(sys.argv[1]) if sys.argv[1:] else None).items():
        print(" + ".join(("swift", *voters)), dict(sorted(count.items())))
