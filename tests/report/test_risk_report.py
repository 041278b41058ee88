import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import kernelcast as kc
from kernelcast.cli.app import app
from kernelcast.report.risk import PLOTS, risk_report

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@pytest.fixture(scope="module")
def model(cases):
    return kc.RiskModel("default", 1, "logistic", group="region", cost_miss=4, n_jobs=1).fit(cases)


def curve(name, assessment):
    return PLOTS[name](assessment).axes[0].lines[0].get_data()


def test_the_report_gives_the_measures_the_cases_and_the_groups(page, model):
    report, p = page(model), model.performance_
    assert f"{p.caught} of {p.caught + p.missed}" in report.text and f"{p.auc:.3f}" in report.text
    assert model.predict(top=1)["reason_1"].iloc[0] in report.text
    assert any(row[:1] == ["<b>x</b>"] for row in report.rows)


def test_the_area_under_the_drawn_curve_is_the_auc_with_ties(model):
    tied = replace(model.assessment(), probability=model.assessment().probability.round(1))
    x, y = curve("roc", tied)
    assert np.trapezoid(y, x) == pytest.approx(roc_auc_score(tied.outcome, tied.probability))


def test_the_cost_curve_passes_through_the_rules_cost(model):
    a = model.assessment()
    flagged = (a.performance.caught + a.performance.false_alarms) / len(a.outcome)
    assert np.interp(flagged, *curve("cost", a)) == pytest.approx(a.performance.cost)


def test_calibration_and_gains_of_a_constant_score(model):
    a = replace(model.assessment(), probability=np.full(300, 0.25))
    assert np.allclose(curve("calibration", a), [[0.25], [a.outcome.mean()]])
    assert np.allclose(curve("gains", a), [[0, 1], [0, 1]])


@pytest.mark.parametrize(
    ("auc", "low", "finding"),
    [
        (0.55, 0.48, "has not been shown to rank cases better than chance"),
        (0.75, 0.70, "did not beat a logistic model"),
        (0.82, 0.78, "within its margin of error"),
        (0.90, 0.86, "beat both chance and a logistic model"),
        (np.nan, np.nan, "could not be tested"),
    ],
)
def test_the_verdict_claims_no_more_than_the_figures(model, auc, low, finding):
    a = model.assessment()
    ours, rival = replace(a.performance, auc=auc, auc_low=low), replace(a.baseline, auc=0.8)
    assert finding in risk_report(replace(a, model="auto", performance=ours, baseline=rival))


def test_both_ways_to_run_it_again_give_the_same_report(page, model, cases, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases.to_csv("data.csv", index=False)
    first = page(model)
    command, python = first.code
    assert CliRunner().invoke(app, shlex.split(command.replace("\\\n", ""))[1:]).exit_code == 0
    assert type(first)(Path("report.html").read_text(encoding="utf-8")).rows[-3:] == first.rows[-3:]
    Path("report.html").unlink()
    exec(python, {})
    assert type(first)(Path("report.html").read_text(encoding="utf-8")).rows[-3:] == first.rows[-3:]
