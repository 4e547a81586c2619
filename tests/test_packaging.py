import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_base_install_runs_the_demo_outside_the_checkout(tmp_path, source):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(UV, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT)
        package = next(tmp_path.glob("*.whl"))
    run(UV, "venv", "--quiet", "--python", sys.executable, "env")
    run(UV, "pip", "install", "--quiet", "--python", "env", "-c", ROOT / "constraints.txt", package)
    assert not {"torch", "ray", "redis"} & set(run(UV, "pip", "list", "--python", "env").split())
    passages = [json.loads(line) for line in run("env/bin/gatewatch", "demo", "--json").splitlines()]
    assert {passage["alert"] for passage in passages} >= {None, "jump_over", "sneak_under", "tailgate"}
