import pytest

from gatewatch.errors import InputError
from gatewatch.settings.yaml_file import dump_yaml
from gatewatch.site import load_site

SITE = """\
station: riverside
cameras:
  - id: cam-1
    to_station: [[1, 0, 0, 0], [0, 0, 1, -3], [0, -1, 0, 1.8]]
gates:
  - {id: gate-1, camera: cam-1, centre: [0, 0], entry: [0, 2], width: 0.8}
"""
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


def load(tmp_path, text):
    (tmp_path / "site.yaml").write_bytes(text.encode())
    return load_site(tmp_path / "site.yaml")


def test_fills_in_defaults_and_survives_a_round_trip(tmp_path):
    site = load(tmp_path, SITE)
    assert (site.child_height, site.gates[0].barrier_height, site.gates[0].entry) == (1.2, 0.9, (0, 1))
    assert load(tmp_path, dump_yaml(site)) == site
    assert load(tmp_path, "\ufeff" + SITE.replace("\n", "\r\n")) == site


@pytest.mark.parametrize("name", ["7", "010", "1.10", "no", "2027-01-02", "12:30"])
def test_names_stay_as_typed(tmp_path, name):
    assert load(tmp_path, SITE.replace("gate-1", name)).gates[0].id == name


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("width", "wdith", r"line 6: gates\[0\].wdith: unknown key"),
        ("centre", "center", "line 6: .*did you mean 'centre'"),
        ("[1, 0, 0, 0]", "[2, 0, 0, 0]", "line 4: .*no rotation: they scale"),
        ("[1, 0, 0, 0]", "[-1, 0, 0, 0]", "line 4: .*no rotation: they mirror"),
        ("1.8", "1800", "line 4: .*use metres"),
        ("0.8", "800", "line 6: .*width"),
        ("0.8", ".nan", "line 6: .*width"),
        ("[0, 2]", "[0, 0]", "line 6: .*no direction"),
        ("camera: cam-1", "camera: cam-2", "line 6: .*no camera 'cam-2'"),
        ("0.8}\n", "0.8}\n" + SITE.splitlines()[-1], "line 7: .*'gate-1' is used twice"),
        ("gates:", "station: x\ngates:", "line 5: the key 'station' is given twice"),
        ("station: riverside\n", "", "station: missing"),
        ("[0, 0],", "[0, 0,", r"line 6: not valid YAML"),
        pytest.param(SITE, "", "expected YAML keys", id="empty"),
        pytest.param(SITE, BOMB, "more than the limit", id="aliases"),
        pytest.param(SITE, "a: " + "[" * 5000, "limit of 20", id="nesting"),
        pytest.param(SITE, "#" * 3_000_000, "limit of 2 MB", id="size"),
    ],
)
def test_names_the_line_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"site.yaml.*{message}"):
        load(tmp_path, SITE.replace(old, new))
