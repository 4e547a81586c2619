"""Times `gatewatch analyze` as a whole process on ever longer recordings, and `swift` alone.

python -m benchmarks.analyze
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GATEWATCH = Path(sys.executable).with_name("gatewatch")
LENGTHS = (60, 600, 6000)
REPEATS = 3


def whole_process(*arguments: str | Path) -> tuple[float, float]:
    """The best wall seconds of a few runs, and the peak megabytes."""
    runs = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        child = subprocess.Popen([GATEWATCH, *arguments], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"gatewatch {arguments[0]} failed")
        runs.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
    return min(runs)


def swift_milliseconds() -> float:
    # Imported late: a child's peak memory starts from its parent's.
    from gatewatch.models import load_model
    from gatewatch_training.datasets.gates import gate_examples

    model, examples = load_model("swift"), gate_examples(500, seed=7)
    start = time.perf_counter()
    for example in examples:
        model.predict([example.clip])
    return 1000 * (time.perf_counter() - start) / len(examples)


def main() -> None:
    print(f"--help: {whole_process('--help')[0]:.2f} s")
    for seconds in LENGTHS:
        with tempfile.TemporaryDirectory() as name:
            simulate = [GATEWATCH, "simulate", name, "--seconds", str(seconds), "--seed", "7"]
            subprocess.run(simulate, check=True, stdout=subprocess.DEVNULL)
            recording, site, fares = (
                Path(name, file) for file in ("skeletons.csv", "site.yaml", "fares.csv")
            )
            took, peak = whole_process("analyze", recording, "--site", site, "--fares", fares, "--json")
        print(f"analyze {seconds} s: {took:.2f} s, {seconds / took:.0f} times real time, {peak:.0f} MB")
    print(f"swift, one clip a call, encoding included: {swift_milliseconds():.2f} ms")


if __name__ == "__main__":
    main()
