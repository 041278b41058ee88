"""Input past a limit, or damaged, is refused with our own error."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from kernelcast.core.errors import InputError
from kernelcast.core.limits import MAX_COLUMNS, MAX_FILE_BYTES, MAX_UNPACKED_BYTES
from kernelcast.io.reader import read_table
from kernelcast.io.writer import write_table

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
from kernelcast.core.errors import InputError
from kernelcast.io.reader import read_table
for path in sys.argv[1:]:
    try:
        read_table(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_past_each_limit_within_two_gibibytes(tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    (tmp_path / "packed.csv.gz").write_bytes(gzip.compress(bytes(2**24)) * (MAX_UNPACKED_BYTES // 2**24 + 1))
    (tmp_path / "wide.csv").write_text(("1," * MAX_COLUMNS + "1\n") * 3)
    (tmp_path / "one wide line.csv").write_text("a,b\n" + "1,2\n" * 500 + "1," * MAX_COLUMNS + "1\n")
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.filelist[0].file_size = MAX_UNPACKED_BYTES + 1
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, 1)
        sheet.write(1_000_000, 90, 1)
    zeros = pa.table({str(j): pa.nulls(10**6) for j in range(600)})
    pq.write_table(zeros, tmp_path / "packed.parquet")
    paths = sorted(tmp_path.iterdir())
    run = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, check=True)
    assert ["limit" in line for line in run.stdout.splitlines()] == [True] * len(paths)


def test_styled_empty_cells_count_for_nothing(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["y", 5])
        sheet.write_blank(1_000_000, 900, None, book.add_format({"bold": True}))
    assert read_table(tmp_path / "t.xlsx").to_dict("list") == {"y": [5]}


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".json", ".gz"])
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    path, table = tmp_path / f"t{suffix}", pd.DataFrame({"year": range(1900, 2000), "y": np.arange(100) / 7})
    table.to_csv(path) if suffix == ".gz" else write_table(table, path)
    whole = path.read_bytes()
    for size in (10, len(whole) // 2, len(whole) - 9):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=path.name):
            read_table(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": "9:2"}, "5:40"),
        ({"rows": "x"}, "5:40"),
        ({"rows": "7:9"}, "no rows"),
        ({"sheet": "a"}, "no sheets"),
    ],
)
def test_wrong_options(saved, options, message):
    with pytest.raises(InputError, match=message):
        read_table(saved("year,y\n2019,1\n"), **options)


def test_what_is_no_table(saved, tmp_path):
    with pytest.raises(InputError, match="no Parquet files"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="There is no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="not a table"):
        read_table(saved(np.random.default_rng(0).bytes(5000)))
