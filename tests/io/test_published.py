"""Files as statistics offices publish them."""

import json

import pandas as pd
import pytest

from kernelcast.cli.app import main
from kernelcast.core.errors import InputError
from kernelcast.io.reader import read_table

BLOCKS = {"ons_rpi_mixed_frequency.csv": ["9:234"], "hmrc_tobacco_receipts.xlsx": ["4:34", "36:65"]}


def check(found, expected):
    values = found[expected["check_series"]]
    periods = list(values)
    assert len(found) == expected["series_count"]
    assert [len(periods), periods[0], periods[-1]] == [
        expected[k] for k in ("periods", "first_period", "last_period")
    ]
    assert [values[periods[0]], values[periods[-1]]] == pytest.approx(
        [expected["first_value"], expected["last_value"]]
    )


@pytest.mark.parametrize("index", range(8))
def test_published_file(data, series_of, index):
    expected = json.loads((data / "published" / "expected.json").read_text())[index]
    path, sheet = data / "published" / expected["file"], expected.get("sheet")
    check(series_of(path, sheet=sheet), expected)
    for rows, block in zip(BLOCKS.get(path.name, []), expected.get("other_blocks", []), strict=True):
        check(series_of(path, sheet=sheet, rows=rows), block)


def test_estimates_are_kept_on_request(data, series_of):
    found = series_of(data / "published" / "omb_receipts_by_source.xls", rows="1:93")
    assert found["Total Receipts / Total"]["2021"] == 4571990


def test_a_choice_of_sheets_is_the_users(data):
    with pytest.raises(InputError, match=r"Table_1_receipts, Table_2_clearances.*--sheet"):
        read_table(data / "published" / "hmrc_tobacco_receipts.xlsx")


def test_tidy_files_come_through_untouched(data, notes):
    for path in sorted(data.glob("r*/*.csv")) + sorted(data.glob("sales/*.csv")):
        expected = pd.read_csv(path, keep_default_na=False, na_values=[""], low_memory=False)
        pd.testing.assert_frame_equal(
            read_table(path), expected, check_dtype=False, rtol=1e-14, atol=0, obj=path.name
        )
    assert notes == []


def test_the_command_writes_the_long_table(saved, tmp_path, capsys):
    path = saved("Sales,,\nshop,2020,2019\nnorth,2.5,1\nsouth,..,3\n")
    for arguments in ([], ["--out", str(tmp_path / "long.csv")]):
        with pytest.raises(SystemExit, match="0"):
            main(["read", str(path), *arguments])
    assert "2 series, 3 values" in capsys.readouterr().out
    written = pd.read_csv(tmp_path / "long.csv")
    assert list(written) == ["series", "period", "value"]
    assert written.to_numpy().tolist() == [["north", 2019, 1], ["north", 2020, 2.5], ["south", 2019, 3]]


def test_the_command_shows_cases(saved, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["read", str(saved("income,job,default\n5.5,clerk,0\n,cook,1\n7.25,cook,0\n"))])
    assert "3 rows, 3 columns" in capsys.readouterr().out
