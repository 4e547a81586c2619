import gzip
import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from gatewatch.errors import InputError
from gatewatch.frames import Frames
from gatewatch.readers import read_recording, text
from tests.library.readers.exports import own_csv


def cells(change):
    return lambda csv: "\n".join(",".join(change(line.split(","))) for line in csv.splitlines())


def with_cell(line, column, value):
    def change(csv):
        rows = [row.split(",") for row in csv.splitlines()]
        rows[line - 1][column] = value
        return "\n".join(map(",".join, rows))

    return change


def below_header(line):
    return lambda csv: csv.replace("\n", f"\n{line}\n", 1)


SAVED_DIFFERENTLY = {
    "decimal commas": lambda csv: csv.replace(",", ";").replace(".", ","),
    "quoted decimal commas": cells(lambda row: [f'"{cell}"'.replace(".", ",") for cell in row]),
    "tabs": lambda csv: csv.replace(",", "\t"),
    "spaces after commas": lambda csv: csv.replace(",", ", "),
    "byte-order mark and CRLF": lambda csv: "\ufeff" + csv.replace("\n", "\r\n"),
    "CR": lambda csv: csv.replace("\n", "\r"),
    "capitals": str.upper,
    "words": lambda csv: csv.replace("_", " ").title(),
    "columns reversed": cells(lambda row: row[::-1]),
    "another column": cells(lambda row: ["note", *row, ""]),
    "blank rows": lambda csv: csv.replace("\n", "\n\n  \n,,,\n"),
    "a title": lambda csv: "Gate line 2; time, body and joints\nExported,2026-01-31\n\n" + csv,
    "a row of units": below_header("s,," + ",".join(["m"] * 45)),
    "the header again": lambda csv: csv + csv.partition("\n")[0],
    "each row twice": lambda csv: re.sub(r"(?m)^(\d.*\n)", r"\1\1", csv),
    "typographic minus": lambda csv: csv.replace("-", "\N{MINUS SIGN}"),
    "NaN for unseen": cells(lambda row: [cell or "NaN" for cell in row]),
}


@pytest.mark.parametrize("name", SAVED_DIFFERENTLY)
def test_a_file_saved_differently_reads_the_same(name, frames, read):
    clean, saved = read(own_csv(frames)), read(SAVED_DIFFERENTLY[name](own_csv(frames)))
    assert (saved.bodies, saved.times.tolist()) == (clean.bodies, clean.times.tolist())
    np.testing.assert_array_equal(saved.joints, clean.joints)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda _: "", ": the file is empty"),
        (lambda csv: csv.partition("\n")[0], ": it holds no frames"),
        (lambda _: "time,gate\n1,gate-1\n", ": no skeletons found"),
        (lambda csv: csv.encode("utf-16"), ": it is not UTF-8"),
        (cells(lambda row: row[:-1]), ", line 1: the column right_ankle_z is missing"),
        (
            cells(lambda row: row[:-3]),
            ", line 1: the columns right_ankle_x, right_ankle_y, right_ankle_z are",
        ),
        (cells(lambda row: row[1:]), ", line 1: the column time is missing"),
        (cells(lambda row: [row[0], *row[2:]]), ", line 1: the column body is missing"),
        (cells(lambda row: [*row, row[2]]), ", line 1: the columns pelvis_x and pelvis_x mean the same"),
        (with_cell(20, 0, "0.5"), ", line 20: the time runs backwards"),
        (
            lambda csv: "Title\n\n" + with_cell(20, 0, "0.5")(csv).replace("\n", "\n\n"),
            ", line 41: the time runs",
        ),
        (with_cell(20, 0, ""), ", line 20: the time is missing"),
        (with_cell(20, 0, "inf"), ", line 20: the time is missing or out of range"),
        (with_cell(0, 0, "1e15"), r", line \d+: the time is beyond any clock's"),
        (with_cell(2, 0, "soon"), ", line 2: time: 'soon' is not a"),
        (with_cell(20, 1, ""), ", line 20: the body is empty"),
        (with_cell(20, 3, "#REF!"), ", line 20: pelvis_y: '#REF!' is not a number"),
        (with_cell(20, 3, "1,5"), ", line 20: the row has 48 cells where 47"),
        (
            with_cell(20, 3, '"1,500"'),
            ", line 20: pelvis_y: '1,500' could hold a decimal mark or a thousands",
        ),
        (with_cell(20, 3, "5e4"), ", line 20: pelvis is more than 1000 m away"),
        (with_cell(20, 1, '"7'), ", line 20: a quotation mark opens here"),
        (lambda csv: csv[:-150], r", line \d+: the row has \d+ cells where 47"),
        (below_header("1," * 60_000), ", line 2: the line is longer than the limit"),
    ],
)
def test_bad_input_names_the_file_the_line_and_the_cause(damage, message, frames, read):
    with pytest.raises(InputError, match=rf"recording\.csv{message}"):
        read(damage(own_csv(frames)))


def test_millimetres_are_an_error_unless_declared(frames, read):
    millimetres = own_csv(frames, scale=1000)
    with pytest.raises(InputError, match=r"line 2: .* look like millimetres, so set reading\.units to mm"):
        read(millimetres)
    np.testing.assert_allclose(read(millimetres, units="mm").joints, frames.joints, atol=1e-4)
    np.testing.assert_allclose(
        read(re.sub("(_[xyz])", r"\1 (mm)", millimetres)).joints, frames.joints, atol=1e-4
    )


def test_milliseconds_are_an_error_unless_declared(frames, read):
    milliseconds = own_csv(replace(frames, times=frames.times * 1000))
    with pytest.raises(InputError, match=r"set reading\.time_unit to ms"):
        read(milliseconds)
    np.testing.assert_allclose(read(milliseconds, time_unit="ms").times, frames.times)


def test_times_cut_to_whole_seconds_are_an_error(frames, read):
    with pytest.raises(InputError, match="too coarse"):
        read(own_csv(replace(frames, times=frames.times // 1)))


def test_iso_times(frames, read):
    def iso(seconds):
        return f"1970-01-02T01:00:{float(seconds[0]):06.3f}+01:00"

    got = read(re.sub(r"(?m)^[\d.]+", iso, own_csv(frames)))
    np.testing.assert_allclose(got.times, frames.times + 86_400)


def test_mirrored_axes(frames, read):
    np.testing.assert_allclose(
        read(own_csv(frames), mirrored=True).joints, frames.joints * [-1, 1, 1], atol=1e-4
    )


def test_gzip_whole_and_cut_short(frames, read):
    packed = gzip.compress(own_csv(frames).encode())
    assert len(read(packed, "A.CSV.GZ")) == len(frames)
    with pytest.raises(InputError, match="damaged or cut short"):
        read(packed[:-100], "a.csv.gz")


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        next(read_recording(tmp_path / "absent.csv"))


def test_a_long_file_comes_in_whole_frames_and_in_the_same_memory(frames, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 50_000)

    def peak(loops):
        path, shares, until, rows = tmp_path / f"{loops}.csv", [], -1, 0
        path.write_text(own_csv(Frames.join([frames.shifted(3 * loop) for loop in range(loops)])))
        tracemalloc.start()
        try:
            for run in read_recording(path, on_progress=shares.append):
                assert until < run.times[0] <= run.times[-1] <= run.until
                until, rows = run.until, rows + len(run)
            assert (rows, shares[-1], shares) == (loops * len(frames), 1, sorted(shares))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4) * 1.3 > peak(24)


def test_a_clock_in_bare_digits_is_not_taken_for_milliseconds(frames, read):
    def digits(row):
        if row[0] == "time":
            return ["time_ms", *row[1:]]
        minute, rest = divmod(round(1000 * (float(row[0]) - frames.times[0] + 59)), 60_000)
        return [f"08{minute:02}{rest:05}", *row[1:]]

    content = cells(digits)(own_csv(frames))
    with pytest.raises(InputError, match="looks like HHMMSSfff"):
        read(content)
    assert np.ptp(read(content, time_unit="ms").times) > 40
