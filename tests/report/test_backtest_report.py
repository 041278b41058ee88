import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import kernelcast as kc
from kernelcast.cli.app import app
from kernelcast.report.words import percent

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def run(frame, model="theta", horizon=3, windows=3, settings=(), **options):
    return kc.backtest(kc.Forecaster(horizon, model, n_jobs=1, **dict(settings)), frame, windows, **options)


def test_the_winner_and_its_lead_match_the_tables(page, sales):
    result = run(sales("abc"), windows=5)
    scores, text = result.metrics.set_index("model"), page(result).text
    lead = 1 - scores.loc["theta", "MASE"] / scores.loc["seasonal-naive", "MASE"]
    assert result.tests["DM p"][0] < 0.05
    assert (
        f"The theta model forecast y best, missing by {percent(scores.loc['theta', 'WAPE'] / 100)} on average. "
        f"Its errors were {percent(lead)} smaller than those of seasonal-naive, a lead that is more than chance."
    ) in text


def test_a_lead_that_cannot_be_tested_is_not_called_sure(page, sales):
    text = page(run(sales().assign(y=np.arange(48.0)), horizon=1, windows=1)).text
    assert "but chance cannot be ruled out" in text and "is more than chance" not in text


def test_losing_to_the_naive_forecast_is_said_plainly(page, sales):
    frame = sales().assign(y=np.tile(np.arange(1.0, 13), 4))
    assert "No model beat the naive forecast of y." in page(run(frame, "gm11")).text


@pytest.mark.parametrize("value", [0.0, 7.0])
def test_a_constant_series_is_a_tie_with_undefined_scores(page, value):
    text = page(run(pd.DataFrame({"ds": range(1, 25), "y": value}))).text
    assert "equally well" in text and "undefined" in text


def test_a_naive_model_alone_without_intervals(page, sales):
    result = run(sales(), "naive", level=None)
    assert "Only naive was tested on y" in page(result).text
    with pytest.raises(kc.InputError, match="no intervals"):
        result.plot("coverage")


def test_several_targets_and_columns_with_our_names(page, sales):
    frame = sales("ab").assign(z=lambda f: f["y"] ** 2).rename(columns={"unique_id": "model", "ds": "step"})
    result = run(frame, settings={"target": ["y", "z"], "id": "model", "time": "step"})
    assert "forecast z best" in page(result).text and "forecast z best" in result._repr_html_()
    assert result.plot("steps", target="z").axes[0].get_title("left").startswith("z")


def test_the_plot_holds_the_forecasts(sales):
    result = run(sales("ab"))
    wanted = result.forecasts.query("unique_id == 'a' and model == 'theta'")["forecast"].tolist()
    lines = [line.get_ydata() for line in result.plot(series="a").axes[0].lines]
    assert wanted in [y[~np.isnan(y)].tolist() for y in lines]


@pytest.mark.parametrize("wrong", [{"kind": "pie"}, {"series": "z"}, {"target": "z"}])
def test_a_wrong_plot_is_refused(sales, wrong):
    with pytest.raises(kc.InputError, match=repr(*wrong.values())):
        run(sales("ab"), windows=1).plot(**wrong)


def test_both_ways_to_run_it_again_give_the_same_report(page, sales, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = sales("ab").round(2)
    frame.to_csv("data.csv", index=False)
    first = page(
        run(frame, windows=2, settings={"target": "y"}, models=["theta", "damped"], window_length=30)
    )
    command, python = first.code
    assert CliRunner().invoke(app, shlex.split(command.replace("\\\n", ""))[1:]).exit_code == 0
    assert type(first)(Path("report.html").read_text(encoding="utf-8")).rows == first.rows
    Path("report.html").unlink()
    exec(python, {})
    assert type(first)(Path("report.html").read_text(encoding="utf-8")).rows == first.rows
