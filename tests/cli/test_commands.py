import os
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kernelcast as kc

SHOPS = ("--target", "sales", "--id", "shop", "--horizon", 6)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, shops):
    monkeypatch.chdir(tmp_path)
    shops.to_csv("shops.csv", index=False)
    shops.dropna().to_csv("past.csv", index=False)
    shops[shops["sales"].isna()].drop(columns="sales").to_csv("future.csv", index=False)
    return tmp_path


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx", "out.parquet", "out.json"])
def test_the_command_gives_the_librarys_numbers(run, shops, out):
    code, printed, notes = run("forecast", "past.csv", *SHOPS, "--future", "future.csv", "--out", out)
    assert (code, printed) == (0, "")
    assert "price, promo" in notes
    expected = kc.Forecaster(6, target="sales", id="shop").fit(shops).predict()
    assert_allclose(kc.read_table(out)["forecast"], expected["forecast"], rtol=1e-6)


def test_the_future_may_be_another_sheet_with_the_periods_across(run, shops):
    one = shops[:66].drop(columns="shop").assign(month=lambda frame: frame["month"].dt.strftime("%Y-%m"))
    with pd.ExcelWriter("book.xlsx") as book:
        one.dropna().to_excel(book, sheet_name="actuals", index=False)
        one[60:].set_index("month")[["price", "promo"]].T.rename_axis("item").to_excel(
            book, sheet_name="plan"
        )
    sheets = ("--sheet", "actuals", "--future", "book.xlsx", "--future-sheet", "plan")
    assert (
        run("forecast", "book.xlsx", "--target", "sales", "--horizon", 6, *sheets, "--out", "out.csv")[0] == 0
    )
    assert_allclose(
        pd.read_csv("out.csv")["forecast"], kc.Forecaster(6, target="sales").fit(one).predict()["forecast"]
    )


def test_without_out_a_table_is_printed(run):
    code, printed, _ = run("forecast", "shops.csv", *SHOPS, "--level", "90", "--fiscal-start", "July")
    lines = printed.splitlines()
    assert code == 0
    assert lines[0].split() == ["shop", "month", "forecast", "lo-90", "hi-90", "model", "status"]
    assert lines[20] == "Totals"


def test_planning_files_and_the_refresh(run, shops):
    shops.assign(sales=shops["sales"].mask(shops["month"] > "2022-10")).to_csv("october.csv", index=False)
    files = ("--totals", "t.csv", "--bridge", "b.csv", "--elasticities", "e.csv", "--paths", "p.parquet")
    assert (
        run(
            "forecast",
            "october.csv",
            *SHOPS,
            "--sign",
            "price=-",
            "--out",
            "last.csv",
            "--save",
            "m.kc",
            *files,
        )[0]
        == 0
    )
    assert [len(kc.read_table(name, cases=True)) for name in files[1::2]] == [6, 18, 3, 3600]
    code, printed, _ = run(
        "predict", "m.kc", "shops.csv", "--previous", "last.csv", "--fiscal-start", 4, "--hierarchy"
    )
    assert code == 0
    assert all(word in printed for word in ("revision", "miss_percent", "Total"))


def test_backtest_scores_and_compares(run):
    code, printed, _ = run(
        "backtest", "shops.csv", *SHOPS, "--models", "auto,naive", "--windows", 2, "--forecasts", "f.csv"
    )
    assert code == 0
    assert all(word in printed for word in ("MASE", "coverage-80", "DM p", "cannot use them"))
    assert len(pd.read_csv("f.csv")) == 2 * 2 * 18


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("nothing.csv", *SHOPS), "nothing.csv"),
        (("shops.csv", *SHOPS, "--drivers", "weather"), "weather"),
        (("text.csv", *SHOPS), "lots"),
        (("short.csv", *SHOPS), "Too few rows"),
        (("shops.csv", *SHOPS[:-1], 0), "horizon is 0"),
        (("past.csv", *SHOPS, "--future", "hole.csv"), "price for 2023-01 of a"),
        (("shops.csv", *SHOPS, "--level", "0.95"), "write 95"),
        (("shops.csv", *SHOPS, "--level", "high"), "--level"),
        (("shops.csv", *SHOPS, "--sign", "price"), "price=-"),
        (("shops.csv", *SHOPS, "--fiscal-start", "13"), "1 to 12"),
        (("shops.csv", *SHOPS, "--totals", "shops.csv"), "also an input"),
        (("shops.csv", *SHOPS, "--totals", "out.csv"), "two outputs"),
        (("shops.csv", "--target", "sales", "--horizon", 6), "--id"),
    ],
)
def test_a_mistake_exits_2_and_leaves_the_earlier_output(run, folder, shops, arguments, message):
    shops.assign(sales=shops["sales"].astype(object).mask(shops.index == 5, "lots")).to_csv(
        "text.csv", index=False
    )
    shops[:3].to_csv("short.csv", index=False)
    pd.read_csv("future.csv").assign(price=lambda f: f["price"].mask(f.index == 0)).to_csv(
        "hole.csv", index=False
    )
    (folder / "out.csv").write_text("earlier")
    code, _, said = run("forecast", *arguments, "--out", "out.csv")
    assert code == 2
    assert said.count("Error: ") == 1
    assert message in said.splitlines()[-1]
    assert (folder / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize("command", ["forecast", "backtest", "risk", "predict", "read"])
def test_help_shows_an_example(run, command):
    code, printed, _ = run(command, "--help")
    assert code == 0
    assert f"  kernelcast {command} " in printed.partition("Example")[2]


def test_a_terminal_that_cannot_show_a_name_still_gets_the_table(months):
    months.rename(columns={"y": "Köln"}).to_csv("k.csv", index=False)
    command = [sys.executable, "-m", "kernelcast", "read", "k.csv"]
    done = subprocess.run(
        command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert rb"K\xf6ln" in done.stdout


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "kernelcast", "forecast", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "numba", "sklearn"}
