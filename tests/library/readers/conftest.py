import pytest

from gatewatch.frames import Frames
from gatewatch.readers import read_recording
from gatewatch.settings.reading import ReadingSettings
from gatewatch_training.simulator import Scenario, simulate


@pytest.fixture(scope="session")
def frames():
    """Two seconds with two or three people in view, and some joints unseen."""
    whole = simulate(Scenario(seconds=14, seed=3, faults=1)).frames
    busy = max(whole.split(2, since=0), key=len)
    busy.joints[5:9, [10, 11]] = float("nan")
    return busy


@pytest.fixture
def read(tmp_path):
    def read(content, name="recording.csv", findings=None, **settings):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Frames.join(list(read_recording(path, ReadingSettings(**settings), findings=findings)))

    return read
