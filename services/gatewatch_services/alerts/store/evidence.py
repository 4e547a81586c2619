"""Skeleton clips, in the database, and infrared, in files that can really be destroyed.

Infrared shows faces. It never enters SQLite, whose journal and free pages would keep copies of it.
"""

import hashlib
import math
import os
import shutil
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.events import Passage, Ruling
from gatewatch.settings.alerting import Retention
from gatewatch_services.alerts.store.database import Database
from gatewatch_services.runtime.metrics import DROPS

Purpose = Literal["alert", "withheld", "sample"]
InfraredSource = Callable[[Passage, Clip], Clip]
"""Adds to a passage's clip whatever infrared has arrived."""

INFRARED_WAIT = 4
"""Seconds for which infrared that is late is looked for again."""
WHOLE_CLIP = CLIP_TIMES[-1] - 0.15
"""Infrared that reaches this far past the crossing is not waiting for more."""
SAMPLE_CONFIDENCE = 0.9
"""Nobody reviews a sample, so only a passage that the model is sure of may stand for `normal`."""

_PASSAGE = TypeAdapter(Passage)

INFRARED_EXPIRY = """
    SELECT id, min(infrared.stored + :life, iif(status = 'dismissed', reviewed + :grace, 1e99)) AS expires
    FROM infrared LEFT JOIN alerts USING (id)"""


class Evidence:
    def __init__(self, database: Database, folder: Path, keep: Retention) -> None:
        self._database, self._folder, self._keep = database, folder, keep
        self._lives = {"life": keep.infrared_hours * 3600, "grace": keep.dismissed_minutes * 60}
        self._files = threading.Lock()
        self.wanted = threading.Event()
        folder.mkdir(mode=0o700, exist_ok=True)

    def _purpose(self, ruling: Ruling) -> Purpose | None:
        """Why this passage's skeleton should be kept, if at all."""
        verdict = ruling.verdict
        if ruling.alert:
            return "alert"
        if ruling.withheld:
            return "withheld" if verdict.behaviour != "normal" else None
        drawn = zlib.crc32(ruling.passage.id.encode()) < self._keep.sample_share * 2**32
        return "sample" if drawn and verdict.confidence >= SAMPLE_CONFIDENCE else None

    def keep(self, ruling: Ruling, clip: Clip) -> None:
        """In the ruling's transaction, store the skeleton and note that an alert's infrared is wanted."""
        if (purpose := self._purpose(ruling)) is None:
            return
        if not self.has_room():
            DROPS.labels("skeleton", "disk_full").inc()
            return
        passage, now = ruling.passage, time.time()
        with self._database.transaction() as sql:
            row = passage.id, now, purpose, replace(clip, infrared=None).pack()
            sql.execute("INSERT OR IGNORE INTO skeletons VALUES (NULL, ?, ?, ?, ?)", row)
            if purpose == "alert" and self._keep.infrared_hours > 0:
                sql.execute(
                    "REPLACE INTO wanted VALUES (?, ?, ?)", (passage.id, now, _PASSAGE.dump_json(passage))
                )
                self._database.after_commit(self.wanted.set)

    def collect(self, source: InfraredSource) -> None:
        """Fetch the infrared that is wanted. This has a thread of its own, so that no alert waits for it."""
        for passage_id, stored, packed in self._database.rows("SELECT * FROM wanted ORDER BY rowid"):
            passage, skeleton = _PASSAGE.validate_json(packed), self.skeleton(passage_id)
            clip = skeleton and source(passage, skeleton)
            seen_until = clip.infrared.frames[-1].time if clip and clip.infrared else -math.inf
            if seen_until < passage.time + WHOLE_CLIP and time.time() - stored < INFRARED_WAIT:
                continue
            if clip:
                self.add_infrared(passage, stored, clip)
            self._database.write("DELETE FROM wanted WHERE id = ?", (passage_id,))

    def add_infrared(self, passage: Passage, stored: float, clip: Clip) -> None:
        """Only the box round the person who crossed is kept, so that a reviewer can tell them from others."""
        if clip.infrared is None or not self._keep.infrared_hours:
            return
        passage_id, accused = passage.id, passage.bodies[:1]
        frames = tuple(
            replace(frame, bodies={body: frame.bodies[body] for body in accused if body in frame.bodies})
            for frame in clip.infrared.frames
        )
        clip = replace(clip, infrared=replace(clip.infrared, frames=frames))
        if not self.make_room():
            DROPS.labels("infrared", "disk_full").inc()
            return
        with self._files:
            if self._database.row("SELECT 1 FROM infrared WHERE id = ?", (passage_id,)):
                return
            with self._path(passage_id).open("wb") as file:
                file.write(clip.pack())
                file.flush()
                os.fsync(file.fileno())
            self._database.write("INSERT INTO infrared VALUES (?, ?)", (passage_id, stored))

    def is_wanted(self, passage_id: str) -> bool:
        return self._database.row("SELECT 1 FROM wanted WHERE id = ?", (passage_id,)) is not None

    def skeleton(self, passage_id: str) -> Clip | None:
        row = self._database.row("SELECT clip FROM skeletons WHERE id = ?", (passage_id,))
        return Clip.unpack(row[0]) if row else None

    def labelled(self) -> list[tuple[str, str, str]]:
        """The id and label of each skeleton that has one, and whether a reviewer or the model gave it."""
        query = """SELECT id, label, 'reviewer' FROM alerts WHERE label IS NOT NULL
                   UNION ALL SELECT id, 'normal', 'model' FROM skeletons WHERE purpose = 'sample'"""
        return [tuple(row) for row in self._database.rows(query)]

    def infrared_expiry(self, passage_id: str) -> float | None:
        """When the infrared goes; None if there is none, or its time is up."""
        row = self._database.row(f"{INFRARED_EXPIRY} WHERE id = :id", self._lives | {"id": passage_id})
        kept = row is not None and row["expires"] > time.time() and self._path(passage_id).exists()
        return row["expires"] if row and kept else None

    def with_infrared(self, passage_id: str) -> Clip | None:
        with self._files:
            if self.infrared_expiry(passage_id) is None:
                return None
            return Clip.unpack(self._path(passage_id).read_bytes())

    def expire(self) -> None:
        """Destroy the infrared whose time is up, and any file that a crash left without a record."""
        with self._files:
            rows, now = self._database.rows(INFRARED_EXPIRY, self._lives), time.time()
            kept = {self._path(row["id"]).name for row in rows if row["expires"] > now}
            for path in self._folder.iterdir():
                if path.name not in kept:
                    self._shred(path)
            self._forget([row for row in rows if row["expires"] <= now])
        samples = "SELECT seq FROM skeletons WHERE purpose = 'sample' ORDER BY seq DESC LIMIT -1 OFFSET ?"
        self._database.write(f"DELETE FROM skeletons WHERE seq IN ({samples})", (self._keep.sample_limit,))
        self.make_room()

    def has_room(self) -> bool:
        return shutil.disk_usage(self._folder).free >= self._keep.reserve_mb * 1e6

    def make_room(self) -> bool:
        """Give up infrared, oldest first, until the reserve for alerts is free. Returns whether it is."""
        if self.has_room():
            return True
        with self._files:
            given_up = []
            for row in self._database.rows("SELECT id FROM infrared ORDER BY stored"):
                self._shred(self._path(row["id"]))
                given_up.append(row)
                DROPS.labels("infrared", "disk_full").inc()
                if self.has_room():
                    break
            self._forget(given_up)
        return self.has_room()

    def give_up_space(self) -> None:
        """The database itself has found the disk full. Infrared goes first, and then skeletons."""
        if not self.has_room() and self.make_room():
            return
        oldest = "SELECT seq FROM skeletons ORDER BY purpose = 'alert', seq LIMIT 100"
        given_up = self._database.write(f"DELETE FROM skeletons WHERE seq IN ({oldest})")
        DROPS.labels("skeleton", "disk_full").inc(given_up)

    def _forget(self, rows: list[sqlite3.Row]) -> None:
        with self._database.transaction() as sql:
            sql.executemany("DELETE FROM infrared WHERE id = ?", [(row["id"],) for row in rows])

    def _path(self, passage_id: str) -> Path:
        return self._folder / f"{hashlib.sha256(passage_id.encode()).hexdigest()[:32]}.clip"

    @staticmethod
    def _shred(path: Path) -> None:
        if not path.is_file():
            return
        try:
            with path.open("r+b") as file:
                file.write(bytes(path.stat().st_size))
                file.flush()
                os.fsync(file.fileno())
        finally:  # On a full copy-on-write disk the overwrite fails, and the file must still go.
            path.unlink()
