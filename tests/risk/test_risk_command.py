"""kernelcast risk, and kernelcast predict with its models."""

import runpy
from pathlib import Path

import pandas as pd
import pytest

from kernelcast.cli.app import main

EXAMPLES = Path(__file__).parents[2] / "examples"
FIT = "risk past.csv --target bad --positive 1 --model logistic --id loan"


@pytest.fixture
def run(loans, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, cases in {"past": loans(), "new": loans(40, seed=1).drop(columns="bad")}.items():
        cases.assign(loan=[f"{k:03}" for k in cases.index]).to_csv(f"{name}.csv", index=False)

    def call(command, *more, code=0):
        with pytest.raises(SystemExit) as end:
            main([*command.split(), *more])
        assert end.value.code == code
        return capsys.readouterr()

    return call


def test_the_table_goes_to_standard_output_and_the_summary_beside_it(run):
    printed = run(f"{FIT} --top 3 --group region --cost-miss 4")
    assert printed.out.split()[:5] == ["row", "loan", "bad", "probability", "flag"]
    assert len(printed.out.splitlines()) == 4
    assert all(words in printed.err for words in ("AUC", "probability of 0.2,", "false_alarm_rate"))


def test_a_saved_model_scores_as_the_fit_did(run):
    assert "Brier score" in run(f"{FIT} --score new.csv --out first.csv --save model.kc").out
    run("predict model.kc new.csv --out second.csv")
    assert Path("first.csv").read_text() == Path("second.csv").read_text()
    assert pd.read_csv("first.csv", dtype=str).loan[7] == "007"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--score short.csv", "lack a column that the model uses: 'age'"),
        ("--score new.csv --out new.csv", "would be overwritten"),
        ("--out a.csv --save a.csv", "named for two outputs"),
        ("--cost-miss lots", "no cost column 'lots'"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(run, more, message):
    pd.read_csv("new.csv").drop(columns="age").to_csv("short.csv", index=False)
    assert message in run(f"{FIT} {more}", code=2).err


def test_the_example_is_what_its_script_makes_and_its_open_months_are_scored(run):
    path = EXAMPLES / "advertising_risk_synthetic.csv"
    made = runpy.run_path(str(EXAMPLES / "make_advertising.py"))["advertising"]()
    assert made.to_csv(index=False).splitlines() == path.read_text().splitlines()
    run("risk --target state --positive -1 --time month --top 9 --out months.csv", str(path))
    assert sorted(pd.read_csv("months.csv").month) == ["2012-01", "2012-02", "2012-03"]


def test_the_report_lists_the_riskiest_of_the_scored_cases(run):
    run(f"{FIT} --score new.csv --cost-miss income --cost-alarm 900 --top 1 --out top.csv --report risk.html")
    page = Path("risk.html").read_text()
    assert "of the 40 cases scored" in page
    assert pd.read_csv("top.csv").reason_1[0] in page
