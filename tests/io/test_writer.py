import json
import subprocess
import sys
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest

from kernelcast.core.errors import InputError
from kernelcast.io import writer
from kernelcast.io.writer import check_output, write_table

read_excel = partial(pd.read_excel, engine="openpyxl")
NAMES = ["=1+1", "+A1", "-2+3", "@x", "-5", "-", "<b>x</b>", 'a,"b"', "two\nlines", "Köln"]


def test_csv_form(tmp_path):
    table = pd.DataFrame(
        {
            "=id": ["a", None],
            "day": pd.to_datetime(["2020-01-31", None]),
            "y": [-1.5, np.nan],
            "flag": [True, False],
        }
    )
    write_table(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == b"'=id,day,y,flag\na,2020-01-31,-1.5,True\n,,,False\n"


def test_csv_escapes_only_formulas(tmp_path):
    write_table(pd.DataFrame({"name": NAMES}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbfname\n")
    assert pd.read_csv(tmp_path / "t.csv")["name"].tolist() == ["'" + name for name in NAMES[:4]] + NAMES[4:]


def test_csv_keeps_every_digit(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_CSV_ROWS", 64)
    rng = np.random.default_rng(0)
    values = rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)
    write_table(pd.DataFrame({"y": values}), tmp_path / "t.csv")
    assert [float(line) for line in (tmp_path / "t.csv").read_text().split()[1:]] == values.tolist()


@pytest.mark.parametrize("suffix", writer.TABLE_SUFFIXES)
def test_every_kind_of_column_is_written(tmp_path, suffix):
    days = pd.date_range("2020-03-28", periods=2)
    table = pd.DataFrame(
        {
            "zoned": days.tz_localize("Europe/Berlin"),
            "date": days.date,
            "period": days.to_period("M"),
            "category": pd.Categorical(["a", None]),
            "mixed": [1, "a"],
            "nullable": pd.array([1, None]),
            "nothing": None,
        }
    )
    load = {".csv": pd.read_csv, ".xlsx": read_excel, ".parquet": pd.read_parquet, ".json": pd.read_json}[
        suffix
    ]
    for rows in (0, 2):
        write_table(table[:rows], tmp_path / f"t{suffix}")
        assert len(written := load(tmp_path / f"t{suffix}")) == rows
    assert [str(written[name][0])[:10] for name in ("zoned", "date", "period")] == ["2020-03-28"] * 2 + [
        "2020-03"
    ]
    assert written.iloc[1].isna().tolist() == [False] * 3 + [True, False, True, True]


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table(pd.DataFrame({"name": NAMES, "y": -1.5}), tmp_path / "t.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "t.xlsx").active)[1:]
    assert [(name.value, name.data_type, y.value) for name, y in rows] == [
        (name, "s", -1.5) for name in NAMES
    ]


def test_a_long_table_is_split_over_sheets(tmp_path, monkeypatch, notes):
    monkeypatch.setattr(writer, "SHEET_ROWS", 4)
    write_table(pd.DataFrame({"y": range(10)}), tmp_path / "t.xlsx")
    assert pd.concat(read_excel(tmp_path / "t.xlsx", None))["y"].tolist() == list(range(10))
    assert "the workbook has 3" in notes[0]


def test_json_is_records_with_nulls(tmp_path):
    write_table(pd.DataFrame({"y": [0.1, np.nan, np.inf]}), tmp_path / "t.json")
    assert json.loads((tmp_path / "t.json").read_text()) == [{"y": 0.1}, {"y": None}, {"y": None}]


def test_outputs_that_are_refused(saved, tmp_path):
    source = saved("y\n1\n")
    (tmp_path / "link.csv").hardlink_to(source)
    (tmp_path / "folder.csv").mkdir()
    refusals = {
        "data.csv": "input",
        "link.csv": "input",
        "t.doc": "end its",
        "no/t.csv": "no folder",
        "folder.csv": "folder",
    }
    for name, message in refusals.items():
        with pytest.raises(InputError, match=message):
            check_output(tmp_path / name, [source])


def test_a_failed_write_leaves_the_earlier_file(saved, tmp_path):
    path = saved("earlier", "t.xlsx")
    with pytest.raises(InputError, match="too long"):
        write_table(pd.DataFrame({"name": ["x" * 40_000]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_kill_during_a_write_leaves_the_earlier_file(saved):
    code = """
import pathlib, sys
from kernelcast.io.disk import replacing
with replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(bytes(10**6))
    print("writing", flush=True)
    input()
"""
    path = saved("earlier")
    with subprocess.Popen(
        [sys.executable, "-c", code, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        assert child.stdout.readline().strip() == b"writing"
        child.kill()
    assert path.read_text() == "earlier"
