"""The same table in every format and style."""

import csv
import datetime as dt
import gzip
import io

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelcast.core.errors import InputError
from kernelcast.io.reader import read_table
from kernelcast.io.writer import write_table

TABLE = pd.DataFrame(
    {
        "month": pd.to_datetime(["2020-01-31", "2020-02-29", "2020-03-31"] * 2),
        "shop": ["007"] * 3 + ["NA"] * 3,
        "sales": [1.125, 2.5, np.nan, -4.0, 5000.0, 0.001],
    }
)
SERIES = {"007": {"2020-01": 1.125, "2020-02": 2.5}, "NA": {"2020-01": -4, "2020-02": 5000, "2020-03": 0.001}}


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".json"])
def test_our_outputs_read_back(tmp_path, series_of, suffix):
    write_table(TABLE, tmp_path / f"t{suffix}")
    assert series_of(tmp_path / f"t{suffix}") == SERIES


def test_ods_and_xls(tmp_path, series_of):
    import xlwt

    TABLE.to_excel(tmp_path / "t.ods", index=False, startrow=2, startcol=1)
    book = xlwt.Workbook()
    sheet, style = book.add_sheet("data"), xlwt.easyxf(num_format_str="YYYY-MM-DD")
    for i, row in enumerate([list(TABLE), *TABLE.astype(object).where(TABLE.notna(), "").to_numpy()]):
        for j, value in enumerate(row):
            sheet.write(i, j, value, *[style] * (j == 0))
    book.save(tmp_path / "t.xls")
    assert series_of(tmp_path / "t.ods") == series_of(tmp_path / "t.xls") == SERIES


def test_content_tells_the_format(saved, series_of):
    text = TABLE.to_csv(index=False, sep="\t").encode()
    assert series_of(saved(text, "export.xls")) == series_of(saved(gzip.compress(text), "t.csv.gz")) == SERIES


def test_a_folder_of_parquet(tmp_path, series_of):
    TABLE.to_parquet(tmp_path / "folder", partition_cols=["shop"])
    assert series_of(tmp_path / "folder") == SERIES


def test_several_files_are_one_table(saved):
    first = saved("year,shop,sales\n2019,7,1.5\n", "a.csv")
    second = saved("Sales ;YEAR;shop\n2,5;2020;7\n3;2020;7a\n", "b.csv")
    table = read_table([first, second])
    assert table.to_dict("list") == {
        "year": [2019, 2020, 2020],
        "shop": ["7", "7", "7a"],
        "sales": [1.5, 2.5, 3],
    }
    with pytest.raises(InputError, match="only one has 'shop'"):
        read_table([first, saved("year,sales\n2021,4\n", "c.csv")])


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *((encoding, "Köln Südstraße") for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        ("cp1251", "Нижний Новгород"),
        ("gbk", "国内生产总值和税收"),
        ("shift_jis", "東京の売上データ"),
    ],
)
def test_encodings(saved, encoding, name):
    text = "year,shop,sales\n" + "".join(f"{year},{name},5\n" for year in range(2000, 2010))
    assert set(read_table(saved(text.encode(encoding)))["shop"]) == {name}


def test_an_accent_far_down_is_read(saved):
    text = "shop,sales\n" + "plain,5\n" * 200_000 + "Köln Südstraße,6\n"
    assert read_table(saved(text.encode("cp1252")))["shop"].iloc[-1] == "Köln Südstraße"


def test_a_sheet_is_chosen(tmp_path):
    years = {
        f"y{year}": [["month", "sales"], *([dt.date(year, m, 1), m] for m in range(1, 13))]
        for year in (2019, 2020)
    }
    notes = [["About", "these figures"], ["Version", 2]]
    assert len(read_table(workbook(tmp_path / "one.xlsx", notes=notes, data=years["y2019"]))) == 12
    path = workbook(tmp_path / "two.xlsx", notes=notes, **years)
    with pytest.raises(InputError, match=r"y2019, y2020.*--sheet"):
        read_table(path)
    assert read_table(path, "Y2020 ").equals(read_table(path, "3"))
    assert len(read_table(path, "y2019,y2020")) == 24
    with pytest.raises(InputError, match=r"no sheet 'x'. The sheets are: notes, y2019"):
        read_table(path, "x")


def test_a_sheets_numbers_have_no_style(tmp_path):
    rows = [["year", "a"], [2019, 1.125], [2020, "1.250,5"], [2021, "#DIV/0!"]]
    np.testing.assert_array_equal(
        read_table(workbook(tmp_path / "t.xlsx", s=rows))["a"], [1.125, 1250.5, np.nan]
    )


def test_merged_labels(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["region", "debt"])
        sheet.merge_range(1, 0, 2, 0, "North")
        sheet.write_column(1, 1, [5, 6, 7])
    assert read_table(tmp_path / "t.xlsx")["region"].fillna("").tolist() == ["North", "North", ""]


def test_codes_stay_as_spelled(saved):
    table = read_table(
        saved("a,b,c,item code\n007,1.10,12345678901234567890,1.10\n7,1.1,12345678901234567891,1.1\n"),
        text=["B"],
    )
    assert (table.nunique() == 2).all()


def test_clear_columns_settle_the_style_of_others(saved):
    assert read_table(saved("year;a;b\n2019;1.500;2,5\n2020;2.750;3,5\n"))["a"].tolist() == [1500, 2750]
    assert read_table(saved("year;a\n2019;1.500\n2020;2.750\n"), decimal=".")["a"].tolist() == [1.5, 2.75]
    assert read_table(saved('year,a\n2019,"1,500"\n2020,(120)\n'))["a"].tolist() == [1500, -120]


def test_points_are_decimal_between_commas(saved):
    assert read_table(saved("year,a\n2019,950\n2020,1.125\n"))["a"].tolist() == [950, 1.125]


def in_style(rng, names, months, values):
    """The table as the text of a file, in a style drawn at random."""

    def pick(*options):
        return options[rng.integers(len(options))]

    point, group = pick((".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0"), (".", "'"))
    missing, form = (
        pick("", "..", "n/a", ":", "#N/A"),
        pick("%Y-%m", "%YM%m", "%b %Y", "%Y-%m-%d", "%d.%m.%Y", "%Y年%m月"),
    )
    cells = [
        [missing if np.isnan(x) else f"{x:,.2f}".translate({44: group, 46: point}) for x in row]
        for row in values
    ]
    order = pick(slice(None), slice(None, None, -1))
    periods, cells = months.strftime(form).tolist()[order], [row[order] for row in cells]
    layout = pick("down", "across", "long")
    if layout == "down":
        rows = [["month", *names], *map(list, zip(periods, *cells, strict=True))]
        rows += pick([], [["Total", *["99"] * len(names)]])
    elif layout == "across":
        rows = [["name", *periods], *([name, *row] for name, row in zip(names, cells, strict=True))]
    else:
        rows = [["name", "month", "sales"]]
        rows += [
            [name, *pair]
            for name, row in zip(names, cells, strict=True)
            for pair in zip(periods, row, strict=True)
        ]
    rows.insert(rng.integers(2, len(rows) + 1), pick([], rows[0], [""] * len(rows[0])))
    rows = pick([], [["Sales, by shop"], []], [["Source", "tills"], ["Printed", "2024-05-01"]]) + rows
    rows += pick([], [[], ["Note: provisional; may change"]], [["1) Without tax"]])
    before, after = pick([], [""]), pick([], [""])
    file = io.StringIO()
    dialect = {"delimiter": pick(*",;\t|"), "quoting": pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)}
    csv.writer(file, lineterminator=pick("\n", "\r\n"), **dialect).writerows(
        before + row + after for row in rows
    )
    return file.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16"))


@given(seed=st.integers(0, 2**32))
def test_random_tables_in_random_styles(tmp_path_factory, series_of, seed):
    rng = np.random.default_rng(seed)
    names = rng.permutation(["North", "Köln, Süd", 'The "Inn"', "北京", "a;b", "Shop 7"])[
        : rng.integers(2, 6)
    ].tolist()
    months = pd.date_range(f"{rng.integers(1990, 2030)}-03", periods=rng.integers(14, 40), freq="MS")
    values = rng.normal(0, 10.0 ** rng.integers(7), (len(names), len(months))).round(2)
    values[rng.random(values.shape) < 0.1] = np.nan
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_bytes(in_style(rng, names, months, values))
    rows = [pd.Series(row, months.strftime("%Y-%m")).dropna().to_dict() for row in values]
    assert series_of(path) == dict(zip(names, rows, strict=True))


CELLS = [
    "",
    "a",
    "year",
    "Total",
    "2019",
    "2020",
    "2019Q1",
    "Q1",
    "Jan",
    "2020-01",
    "1",
    "2.5",
    "..",
    '"',
    "é",
    "1,5",
]


@settings(max_examples=80)
@given(rows=st.lists(st.lists(st.sampled_from(CELLS), max_size=6), max_size=8), cases=st.booleans())
def test_any_cells_give_a_table_or_our_error(tmp_path_factory, rows, cases):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes("\n".join(map(",".join, rows)).encode())
    try:
        table = read_table(path, cases=cases)
    except InputError:
        return
    assert len(table)
    assert table.columns.is_unique
