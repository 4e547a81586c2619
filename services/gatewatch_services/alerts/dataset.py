"""Reviewed alerts and a sample of ordinary passages, as a data set for `train` and `evaluate`."""

import csv
import hashlib
from collections import Counter
from pathlib import Path

from gatewatch.errors import GatewatchError, InputError
from gatewatch.events import Behaviour
from gatewatch_services.alerts.store import Store

TEST_SHARE = 0.25

# The models judge movement, and a tailgater moves like anyone else. `exempt` and `unclear` say nothing of it.
CLASSES: dict[str, Behaviour] = {
    "jump_over": "jump_over",
    "sneak_under": "sneak_under",
    "tailgate": "normal",
    "unpaid": "normal",
    "normal": "normal",
}


def export_dataset(store: Store, folder: Path, actor: str) -> Counter[tuple[str, Behaviour]]:
    """Write `folder/{train,test}/<class>/<name>.clip`, skeletons only. Returns how many went where.

    A passage's id alone picks its side, so no later export tests on what an earlier one trained on.
    """
    labelled = [(key, label, by) for key, label, by in store.evidence.labelled() if label in CLASSES]
    if not labelled:
        raise GatewatchError(
            "there is nothing to export: confirm or dismiss some alerts in the console first"
        )
    written, listing = Counter[tuple[str, Behaviour]](), [("file", "labelled_by")]
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(folder, "is not empty, and clips whose label has since changed would stay in it")
        for passage_id, label, labelled_by in labelled:
            if (clip := store.evidence.skeleton(passage_id)) is None:
                continue
            digest = hashlib.sha256(passage_id.encode()).digest()
            side = "test" if digest[0] < 256 * TEST_SHARE else "train"
            file = Path(side, CLASSES[label], f"{digest.hex()[:24]}.clip")
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(clip.pack())
            written[side, CLASSES[label]] += 1
            listing.append((file.as_posix(), labelled_by))
        with (folder / "sources.csv").open("w", encoding="utf-8", newline="") as sources:
            csv.writer(sources).writerows(listing)
    except OSError as error:
        raise InputError(folder, error.strerror or str(error)) from error
    store.audit.add(actor, "exported data set", detail=f"{written.total()} skeleton clips")
    return written
