import shlex
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

import kernelcast as kc
from kernelcast.cli.app import app
from kernelcast.report.words import amount, percent

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def planned(frame, horizon=6, model="theta", future=None, measures=None, level=(80, 95), **settings):
    return kc.Forecaster(horizon, model, n_jobs=1, **settings).fit(frame, future, measures).plan(level=level)


def counter(values):
    return pd.DataFrame({"ds": np.arange(1, len(values) + 1), "y": np.array(values, float)})


def scenarios(frame, names):
    ahead = frame[frame["y"].isna()].drop(columns="y")
    return pd.concat(ahead.assign(scenario=name, price=10 + k / 5) for k, name in enumerate(names))


def test_the_answer_is_the_tables_sum_against_a_year_earlier(page, sales):
    frame = sales()
    plan = planned(frame)
    total, before, bounds = plan.table["forecast"].sum(), frame["y"][-12:-6].sum(), plan.lead_time(6).iloc[0]
    assert (
        f"y is forecast to total {amount(total)} over the next 6 months, {percent(total / before - 1)} more than a "
        f"year earlier. The chance is 80% that it lands between {amount(bounds['lo-80'])} and "
        f"{amount(bounds['hi-80'])}."
    ) in page(plan).text


def test_the_track_record_is_that_of_the_trials(page, sales):
    plan = planned(sales())
    trials = plan.result.blocks[0].trials()
    ours, naive = (
        np.nansum(abs(f - trials.actual)) / np.nansum(trials.actual) for f in (trials.mean, trials.naive)
    )
    text = page(plan).text
    assert "This method beat the naive forecast." in text
    assert f"by {percent(ours)} on average; repeating the last 12 months missed by {percent(naive)}." in text


@pytest.mark.parametrize("model", ["naive", "seasonal-naive"])
def test_losing_to_the_naive_forecast_or_tying_is_said_plainly(page, sales, model):
    frame = sales().assign(y=np.tile(np.arange(1.0, 13), 4))
    assert "This method did not beat the naive forecast." in page(planned(frame, model=model)).text


def test_scenarios_measures_and_drivers_all_appear(page, sales):
    frame = sales(ahead=6)
    measures = pd.DataFrame(
        [{"unique_id": "a", "ds": "2024-02", "name": "Rebate", "amount": -20, "kind": "one-off"}]
    )
    plan = planned(frame.dropna(), 6, "auto", scenarios(frame, [f"s{k}" for k in range(10)]), measures)
    report, sums = page(plan), plan.table.groupby("scenario")["forecast"].sum()
    row = next(row for row in report.rows if row[:1] == ["s9"])
    assert row[1] == f"{sums['s9']:,.0f}" and row[3] == f"−{sums['s0'] - sums['s9']:,.0f}"
    assert ["Rebate", "a", "only in 2024-02", "−20"] in report.rows
    assert "Buoyancy and elasticity" in report.text and "knew the drivers' real values" in report.text


def test_budget_misses_and_revision_match_the_tables(page, sales):
    frame = sales(months=50)
    previous, plan = planned(frame[:-2], 12).table, planned(frame, 12)
    options = {"fiscal_start": 7, "budget": 2300, "previous": previous}
    year, text = plan.totals(**options).iloc[0], page(plan, **options).text
    assert f"Fiscal year 2024 comes to {amount(year['total'])}, of which {amount(year['actual'])} is" in text
    assert (
        f"That is {amount(abs(year['revision']))} {'more' if year['revision'] > 0 else 'less'} than" in text
    )
    assert f"reaching the budget of 2,300 is {year['chance']:.0%}." in text
    assert "Of 2 figures known since" in text


def test_a_panels_revision_is_the_sum_of_its_series(page, sales):
    frame = sales("abc", 50)
    previous, plan = planned(frame[frame["ds"] < "2024"], 12).table, planned(frame, 12)
    revision = plan.totals(previous=previous).query("fiscal_year == 2024")["revision"].sum()
    assert f"That is {amount(abs(revision))} " in page(plan, previous=previous).text


def test_the_lead_time_gives_the_stock(page, sales):
    plan = planned(sales("ab").round())
    stock = plan.lead_time(3, 90)["order_up_to"].iloc[1]
    rows = page(plan, lead_time=3, service_level=90).rows
    assert any(row[:1] == ["b"] and row[-1] == f"{stock:,.0f}" for row in rows)


def test_a_large_panel_shows_its_total_and_the_series_that_need_attention(page, sales):
    frame = sales([f"s{k}" for k in range(300)])
    frame.loc[frame["unique_id"].eq("s200") & frame["ds"].eq("2023-12"), "y"] *= 5
    frame = frame[frame["unique_id"].ne("s250") | frame["ds"].lt("2023-12")]
    plan = planned(frame)
    report = page(plan)
    assert (
        f"the sum of 300 series, is forecast to total {amount(plan.table['forecast'].sum())}" in report.text
    )
    reasons = {row[0]: row[-1] for row in report.rows[::-1] if len(row) == 3}
    assert "is unusual" in reasons["s200"] and "late" in reasons["s250"]
    assert len(report.html) < 200_000


def test_a_sharp_move_needs_attention(page, sales):
    frame = sales("ab")
    measures = pd.DataFrame(
        [{"unique_id": "b", "ds": "2024-01", "name": "Ban", "percent": -60, "kind": "permanent"}]
    )
    rows = page(planned(frame, measures=measures)).rows
    assert [row[0] for row in rows if row and row[-1].startswith("down from")] == ["b"]


def test_a_series_that_has_ended_is_named(page, sales):
    frame = sales("abc")
    plan = planned(frame[frame["unique_id"].ne("b") | frame["ds"].lt("2021")])
    assert ["b", "undefined", "ended"] in page(plan).rows
    with pytest.raises(kc.InputError, match="has ended"):
        plan.plot(series="b")


def test_series_that_cannot_be_added_are_not(page, sales):
    frame = sales("ab")
    text = page(planned(frame[:-3], as_of="each"), budget=2000).text
    assert "cannot be added up" in text and "the sum of" not in text


def test_targets_are_added_only_when_they_are_parts_of_a_total(page, sales):
    frame = sales("ab").assign(z=lambda f: f["y"] / 2, all=lambda f: 2 * f["y"])
    assert "The forecasts of 2 targets, each on its own." in page(planned(frame, target=["y", "z"])).text
    plan = planned(frame, target=["y", "z"], total="all")
    total = plan.table.query("target == 'all'")["forecast"].sum()
    assert f"all, the sum of 6 series, is forecast to total {amount(total)}" in page(plan, budget=900).text


def test_a_hierarchy_opens_with_its_own_total(page, sales):
    plan = planned(
        sales("abcd").assign(shop=lambda f: f["unique_id"] < "c"), id=["shop", "unique_id"], hierarchy=True
    )
    total = plan.table.query("level == 'total'")["forecast"].sum()
    text = page(plan, budget=total).text
    assert f"to total {amount(total)}" in text and f"reaching the budget of {amount(total)}" in text


HOURS = pd.date_range("2024-03-01", periods=200, freq="h", tz="Europe/Berlin")
ODD = {
    "sevens": (counter([7] * 24), {}, "to total 42 over the next 6 periods, the same as 6 periods earlier."),
    "zeros": (counter([0] * 24), {}, "Change undefined"),
    "no trials": (counter([1, 2, 3, 5]), {}, "This method has no track record."),
    "one step": (counter(range(20)), {"horizon": 1, "model": "naive"}, "forecast at 19 in period 21"),
    "negative": (counter([-5] * 24), {}, "to total −30 over"),
    "tiny": (counter([7e-12] * 24), {}, "to total 4.2e−11 over"),
    "huge": (counter([7e10] * 24), {}, "to total 420 billion over"),
    "gaps": (counter([1, 2, 3, 4, 5, 6, np.nan, 8, 9, 10, 11, 12]), {}, "was forecast by theta ("),
    "no level": (counter(range(20)), {"level": None}, "80% range"),
    "median": (counter(range(20)), {"point": "median"}, "is its median"),
    "regressor": (counter(range(30)), {"model": Ridge()}, "model=Ridge()"),
    "years": (counter(range(20)).assign(ds=range(2000, 2020)), {"model": "naive"}, "and at 19 in 2025"),
    "hours": (counter(np.arange(200) % 24).assign(ds=HOURS), {"horizon": 48}, "over the next 48 hours"),
}


@pytest.mark.parametrize(("frame", "settings", "expected"), ODD.values(), ids=ODD)
def test_odd_series(page, frame, settings, expected):
    assert expected in page(planned(frame, **settings), budget=10).text


@pytest.mark.parametrize("name", ["total", "status", "forecast"])
def test_an_id_column_may_have_one_of_our_names(page, sales, name):
    frame = sales("ab").rename(columns={"unique_id": name})
    previous, plan = planned(frame[frame["ds"] < "2023-11"], id=name).table, planned(frame, id=name)
    assert "Of 4 figures known since" in page(plan, budget=900, previous=previous, lead_time=2).text


def test_both_ways_to_run_it_again_give_the_same_report(page, sales, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = sales(["007", "07"], ahead=6).rename(columns={"y": "it's $net"}).round(2)
    frame.to_csv("data.csv", index=False)
    settings = {"target": "it's $net", "signs": {"price": -1}, "since": "2020-03", "random_state": 3}
    first = page(planned(frame, 6, "auto", level=90, **settings), fiscal_start="July", budget=2500.5)
    command, python = first.code
    assert CliRunner().invoke(app, shlex.split(command.replace("\\\n", ""))[1:]).exit_code == 0
    by_command = type(first)(Path("report.html").read_text(encoding="utf-8"))
    Path("report.html").unlink()
    exec(python, {})
    by_python = type(first)(Path("report.html").read_text(encoding="utf-8"))
    assert first.rows == by_command.rows == by_python.rows
    assert first.code == by_command.code == by_python.code


def test_the_same_plan_gives_the_same_bytes(page, sales):
    plan = planned(sales())
    assert page(plan).html == page(plan).html


def test_plots_hold_the_tables_figures_and_leave_matplotlib_as_it_was(sales):
    import matplotlib

    frame = sales(["a", "$x$ _1"], ahead=6)
    plan, before = (
        planned(frame.dropna(), 6, "auto", scenarios(frame, ["base", "$^$"])),
        dict(matplotlib.rcParams),
    )
    wanted = plan.table.query("unique_id == 'a' and scenario == 'base'")["forecast"]
    lines = [line.get_ydata() for line in plan.plot(series="a").axes[0].lines]
    assert any(len(y) == 7 and np.allclose(y[1:], wanted) for y in lines)
    bars = plan.plot("bridge", "a").axes[0].patches
    parts = plan.bridge().query("unique_id == 'a' and scenario == 'base'").iloc[-1]
    assert sum(bar.get_width() for bar in bars) == pytest.approx(
        parts["forecast"] - parts["last_actual"], abs=0.05
    )
    with warnings.catch_warnings(action="error"):
        assert all(plan.plot(kind)._repr_png_().startswith(b"\x89PNG") for kind in ("scenarios", "record"))
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["pie"], "choose one of forecast"), (["scenarios"], "no scenarios"), (["bridge", "z"], "one of a, b")],
)
def test_a_wrong_plot_is_refused(sales, arguments, message):
    with pytest.raises(kc.InputError, match=message):
        planned(sales("ab")).plot(*arguments)


def test_a_notebook_gets_the_answer_as_an_element(sales):
    html = planned(sales())._repr_html_()
    assert "is forecast to total" in html and "<svg" in html and "<body" not in html


def test_matplotlib_is_imported_only_for_a_report():
    code = "import sys, kernelcast.api.backtesting; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
