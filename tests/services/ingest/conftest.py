import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Installs fake_plugin.py, for child processes too. Gives a function that makes its source settings."""
    folder = tmp_path / "installed"
    (about := folder / "fake_plugin-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: fake-plugin\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[gatewatch.sources]\nfake = fake_plugin:captures\n")
    shutil.copy(Path(__file__).with_name("fake_plugin.py"), folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)

    def source(diary, **options):
        return {"kind": "plugin", "name": "fake", "options": {"diary": str(tmp_path / diary), **options}}

    return source
