"""Times the commands that make data and models, each on a job and on one ten times as large.

python -m benchmarks.commands
"""

import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.analyze import GATEWATCH

JOBS = {
    "simulate, seconds": (60, "simulate {size} --seconds {size} --seed 21"),
    "analyze --report, seconds": (60, "analyze {size}/skeletons.csv --site {size}/site.yaml --report r.html"),
    "draw, seconds": (60, "draw {size}/skeletons.csv --site {size}/site.yaml --at 30 --out clip.png"),
    "evaluate swift, clips": (500, "evaluate swift --examples {size} --json"),
    **{
        f"train {recipe} for one epoch, clips": (
            size,
            f"train {recipe} --out {recipe}-{{size}} --set data.examples={{size}} --set schedule.epochs=1",
        )
        for recipe, size in (("swift", 1000), ("densenet", 200), ("fusion", 100))
    },
}


def seconds(command: str, folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run([GATEWATCH, *command.split()], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, (small, command) in JOBS.items():
            took = {size: seconds(command.format(size=size), Path(folder)) for size in (small, 10 * small)}
            print(f"{name}:", ", ".join(f"{size:,} in {spent:.1f} s" for size, spent in took.items()))


if __name__ == "__main__":
    main()
