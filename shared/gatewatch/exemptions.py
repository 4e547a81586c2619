"""Why a person is not to be accused, whatever the models or the fares say."""

from gatewatch.events import AlertKind, GateMode, Verdict
from gatewatch.site import Site

MIN_SEEN = 0.25
"""The share of the second round the crossing in which the trunk must have been seen."""
MAX_STATURE = 2.5


def is_child(verdict: Verdict, site: Site) -> bool:
    stature = verdict.passage.measures.stature
    return stature is not None and stature < site.child_height


def exemption(alert: AlertKind, verdict: Verdict, site: Site, mode: GateMode) -> str | None:
    """The reason to withhold `alert`, or None if it stands."""
    passage, measures = verdict.passage, verdict.passage.measures
    if mode != "normal":
        return f"The gate is in {mode} mode."
    if passage.camera_fault:
        return f"The camera cannot be trusted: {passage.camera_fault}"
    if is_child(verdict, site):
        return f"A child: about {measures.stature:.2f} m tall, under the limit of {site.child_height:.2f} m."
    if measures.seen < MIN_SEEN:
        return f"Too poor a view to judge: the body was seen for {measures.seen:.0%} of the crossing."
    if measures.stature is None or measures.stature > MAX_STATURE:
        return "Too poor a view to judge: the skeleton does not have a person's proportions."
    if alert == "sneak_under" and measures.seated:
        return "Seated and upright all the way through, as in a wheelchair."
    if alert == verdict.behaviour and verdict.confidence < site.policy.min_confidence:
        return f"Not sure enough: {verdict.confidence:.1%}, where {site.policy.min_confidence:.0%} is needed."
    return None
