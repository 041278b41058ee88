import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kernelcast as kc

BOUNDS = ["lo-95", "lo-80", "forecast", "hi-80", "hi-95"]


def by_shop(**more):
    return kc.Forecaster(6, time="month", target="sales", id="shop", **more)


def scenarios(shops, **factors):
    future = shops[shops["sales"].isna()]
    return pd.concat([future.assign(scenario=name, price=future["price"] * k) for name, k in factors.items()])


def measure(**cells):
    return pd.DataFrame([{"month": "2023-02", "shop": "b", "name": "law", "kind": "one-off"} | cells])


@pytest.fixture
def taxes():
    """A tax that is a fifth of its base, until a rise of a quarter in 2015."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"year": np.arange(2000, 2024), "base": 100 * rng.lognormal(0.05, 0.03, 24).cumprod()}
    )
    tax = frame["base"] / 5 * np.where(frame["year"] >= 2015, 1.25, 1) * rng.lognormal(0, 0.003, 24)
    return frame.assign(tax=tax.mask(frame["year"] > 2020))


def test_scenarios_stand_side_by_side(shops):
    model = by_shop(signs={"price": -1}).fit(shops)
    table = model.predict(scenarios(shops, plan=1, dear=1.2, absurd=20))
    plan, dear, absurd = (table[table["scenario"] == name] for name in ("plan", "dear", "absurd"))
    assert list(table)[:4] == ["shop", "month", "scenario", "forecast"]
    assert_allclose(plan["forecast"], model.predict()["forecast"])
    assert_allclose(dear["difference"], dear["forecast"] - plan["forecast"].to_numpy())
    assert_allclose(dear["forecast"] / plan["forecast"].to_numpy(), 1.2**-1.5, rtol=0.07)
    assert (absurd["forecast"] <= dear["forecast"].to_numpy()).all()
    assert any(
        "'absurd'" in note and "outside" in note for note in model.plan(scenarios(shops, absurd=20)).notes
    )


def test_scenarios_may_be_the_sheets_last_rows(shops):
    future = scenarios(shops, low=1.1, high=0.9)
    sheet = pd.concat([shops.dropna(), future])
    assert by_shop().fit(sheet).predict().equals(by_shop().fit(shops).predict(future))


def test_a_scenario_with_missing_rows_is_named(shops):
    with pytest.raises(kc.InputError, match="'dear' has no row for 2023-06 of c"):
        by_shop().fit(shops).predict(scenarios(shops, plan=1, dear=1.2)[:-1])


def test_a_combination_never_seen_is_named():
    days = pd.date_range("2024-01-01", periods=147)
    promo = ((days.day_of_week < 5) & (np.arange(147) // 7 % 2 == 0)) | (np.arange(147) >= 140)
    frame = pd.DataFrame(
        {"ds": days, "promo": promo, "y": np.where(np.arange(147) < 140, 10.0 + 5 * promo, np.nan)}
    )
    assert any("promo on a Saturday" in note for note in kc.Forecaster(7).fit(frame).plan().notes)


def test_a_future_one_off_moves_one_period_by_exactly_its_amount(shops):
    model = by_shop().fit(shops)
    change = model.predict(measures=measure(amount=-20))[BOUNDS] - model.predict()[BOUNDS]
    assert_allclose(change, np.outer(np.arange(18) == 7, [-20] * 5), atol=1e-9)


@pytest.mark.parametrize("percent", [10, "10%"])
def test_a_permanent_percentage_holds_from_its_period_on(shops, percent):
    model = by_shop().fit(shops)
    ratio = (
        model.predict(measures=measure(percent=percent, kind="Permanent"))["forecast"]
        / model.predict()["forecast"]
    )
    assert_allclose(ratio, [1] * 7 + [1.1] * 5 + [1] * 6)


def test_a_past_measure_is_taken_out_and_put_back(taxes):
    rise = pd.DataFrame([{"year": 2015, "name": "rate rise", "percent": 25, "kind": "permanent"}])
    plan = kc.Forecaster(3, target="tax").fit(taxes, measures=rise).plan()
    assert_allclose(plan.table["forecast"], taxes["base"][-3:] / 4, rtol=0.015)
    assert_allclose(plan.bridge()["measures"], 0, atol=1e-9)
    row = plan.elasticities().iloc[0]
    assert row["elasticity-lo-95"] < 1 < row["elasticity-hi-95"] < 1.05 < row["buoyancy"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"amount": 1, "shop": "zz"}, "zz"),
        ({"amount": 1, "month": "2050-01"}, "'law' of 2050-01 lies outside"),
        ({"amount": 1, "kind": "forever"}, "permanent or one-off"),
        ({"amount": 1, "percent": 1}, "either an amount or a percent"),
        ({"percent": -100}, "100 percent"),
        ({"percent": 0.1}, "could mean 10% or 0.1%"),
        ({"amount": 1, "scenario": "low"}, "every scenario"),
    ],
)
def test_a_faulty_measure_is_named(shops, cells, message):
    with pytest.raises(kc.InputError, match=message):
        by_shop().fit(shops, measures=measure(**cells))


def test_fiscal_years_are_actuals_plus_means(shops):
    plan = by_shop().fit(shops).plan()
    totals = plan.totals("April")
    done, begun = (totals[totals["fiscal_year"] == year] for year in (2023, 2024))
    months = plan.table["forecast"].to_numpy().reshape(3, 6)
    assert_allclose(done["actual"], shops[shops["month"] >= "2022-04"].groupby("shop")["sales"].sum())
    assert_allclose(done["total"], done["actual"] + months[:, :3].sum(axis=1))
    assert_allclose(begun["total"], months[:, 3:].sum(axis=1))
    assert (set(done["status"]), set(begun["status"])) == ({"ok"}, {"partial: 3 of 12 periods"})
    summed = (plan.table["hi-80"] - plan.table["lo-80"]).to_numpy().reshape(3, 6)[:, :3].sum(axis=1)
    assert (done["hi-80"] - done["lo-80"] < summed).all()
    assert_allclose(by_shop(point="median").fit(shops).plan().totals(4)["total"], totals["total"])


def test_the_chance_of_a_budget_agrees_with_the_bounds(shops):
    plan = by_shop().fit(shops).plan()
    budget = plan.totals(7).rename(columns={"hi-80": "budget"})[["shop", "fiscal_year", "budget"]]
    assert_allclose(plan.totals(7, budget)["chance"], 0.1, atol=0.005)
    assert plan.totals(7, 0)["chance"].tolist() == [1, 1, 1]


def test_counts_are_ordered_in_whole_units_at_the_service_level():
    demand = np.random.default_rng(0).poisson(3, (300, 64))
    frame = pd.DataFrame({"unique_id": np.repeat(np.arange(300), 60), "ds": np.tile(np.arange(60), 300)})
    orders = (
        kc.Forecaster(4).fit(frame.assign(y=demand[:, :60].ravel())).plan().lead_time(4, 90)["order_up_to"]
    )
    assert (orders % 1 == 0).all()
    assert 0.86 < np.mean(demand[:, 60:].sum(axis=1) <= orders) < 0.98


def test_paths_agree_with_the_bounds(shops):
    plan = by_shop().fit(shops).plan()
    paths = plan.paths(4000)["value"].to_numpy().reshape(4000, 18)
    assert_allclose(np.mean(paths < plan.table["hi-80"].to_numpy()), 0.9, atol=0.02)


def test_every_level_of_a_hierarchy_adds_up(shops):
    both = pd.concat([shops.assign(item="x"), shops.assign(item="y", sales=shops["sales"] ** 0.8)])
    model = kc.Forecaster(6, time="month", target="sales", id=["shop", "item"]).fit(both)
    assert len(model.predict()) == 36
    table = model.plan(hierarchy=True).table
    assert table["level"].unique().tolist() == ["shop / item", "shop", "item", "total"]
    assert (np.diff(table[BOUNDS]) > 0).all()
    bottom = table[table["level"] == "shop / item"]
    for level, keys in {"shop": ["shop"], "item": ["item"], "total": []}.items():
        assert_allclose(
            table.loc[table["level"] == level, "forecast"], bottom.groupby([*keys, "month"])["forecast"].sum()
        )


def test_reconciling_helps_where_only_the_total_shows_the_pattern():
    rng = np.random.default_rng(0)
    sales = 20 + np.resize(rng.normal(0, 1, 12), 72) + rng.normal(0, 4, (60, 72))
    frame = pd.DataFrame({"unique_id": np.repeat(np.arange(60), 60), "y": sales[:, :60].ravel()})
    frame["ds"] = np.tile(pd.date_range("2015-01-01", periods=60, freq="MS"), 60)
    model = kc.Forecaster(12, "theta").fit(frame)
    summed = model.predict()["forecast"].to_numpy().reshape(60, 12).sum(axis=0)
    reconciled = model.plan(hierarchy=True).table["forecast"][-12:]
    assert (
        np.abs(reconciled - sales[:, 60:].sum(axis=0)).mean()
        < 0.95 * np.abs(summed - sales[:, 60:].sum(axis=0)).mean()
    )


def test_several_targets_have_their_own_drivers_and_a_total_with_a_remainder(taxes):
    frame = taxes.assign(fees=np.where(taxes["tax"].isna(), np.nan, 5), everything=taxes["tax"] + 8)
    model = kc.Forecaster(3, target=["tax", "fees"], drivers={"tax": ["base"]}, total="everything")
    cut = pd.DataFrame([{"year": 2022, "target": "fees", "name": "cut", "amount": -1, "kind": "permanent"}])
    wide = model.fit(frame, measures=cut).predict().pivot(index="year", columns="target", values="forecast")
    assert_allclose(wide[["fees", "remainder"]], [[5, 3], [4, 3], [4, 3]], atol=1e-6)
    assert_allclose(wide["everything"], wide["tax"] + wide["fees"] + wide["remainder"])


def test_the_bridge_sums_exactly_and_recovers_known_effects():
    rng = np.random.default_rng(0)
    t, ads = np.arange(78), rng.uniform(-5, 5, 78)
    season = 30 * np.sin(t * np.pi / 6)
    y = 500 + 2 * t + season + 8 * ads + rng.normal(0, 0.5, 78)
    frame = pd.DataFrame(
        {
            "ds": pd.date_range("2016-01-01", periods=78, freq="MS"),
            "ads": ads,
            "y": np.where(t < 72, y, np.nan),
        }
    )
    gift = pd.DataFrame([{"ds": "2022-03", "name": "gift", "amount": 40, "kind": "one-off"}])
    bridge = kc.Forecaster(6).fit(frame, measures=gift).plan().bridge().drop(columns="ds")
    assert list(bridge) == ["last_actual", "trend", "season", "ads", "measures", "remainder", "forecast"]
    assert_allclose(bridge.iloc[:, :-1].sum(axis=1), bridge["forecast"], rtol=1e-12)
    assert_allclose(bridge["last_actual"], y[71])
    assert_allclose(bridge["measures"], [0, 0, 40, 0, 0, 0], atol=1e-9)
    assert_allclose(bridge["ads"], 8 * (ads[72:] - ads[71]), rtol=0.2, atol=2)
    assert_allclose(bridge["season"], season[72:] - season[71], atol=8)
    assert_allclose(bridge["trend"], 2 * np.arange(1, 7), atol=5)


def test_a_refresh_shows_misses_and_revisions_without_tuning(shops):
    sales = shops.dropna()[["shop", "month", "sales"]]
    model = by_shop().fit(sales[sales["month"] <= "2022-08"])
    before = model.plan()
    for newer in (sales[sales["month"] <= "2022-10"], sales[sales["month"].between("2022-09", "2022-10")]):
        after = model.plan(history=newer)
        misses = after.misses(before.table)
        assert misses["month"].dt.month.tolist() == [9, 10] * 3
        assert_allclose(misses["actual"], sales.loc[sales["month"].between("2022-09", "2022-10"), "sales"])
        totals = after.totals(previous=before.table).query("fiscal_year == 2022")
        assert_allclose(totals["previous"], before.totals().query("fiscal_year == 2022")["total"])
        assert_allclose(totals["revision"], totals["total"] - totals["previous"])


def test_nothing_new_is_no_revision_even_for_medians(shops):
    plan = by_shop(point="median").fit(shops).plan()
    assert_allclose(plan.totals(7, previous=plan.table)["revision"], 0, atol=1e-9)


def test_a_permanent_amount_skips_closed_days():
    days = pd.date_range("2024-01-01", periods=147)
    sales = (100 + 20 * (days >= "2024-03-01") + np.random.default_rng(0).normal(size=147)) * (
        days.day_of_week < 6
    )
    frame = pd.DataFrame(
        {"ds": days, "open": days.day_of_week < 6, "y": np.where(np.arange(147) < 140, sales, np.nan)}
    )
    range_ = pd.DataFrame([{"ds": "2024-03-01", "name": "new range", "amount": 20, "kind": "permanent"}])
    assert_allclose(
        kc.Forecaster(7).fit(frame, measures=range_).predict()["forecast"], [120] * 6 + [0], rtol=0.02
    )


def test_totals_over_a_year_of_hours_take_little_memory():
    hours = pd.DataFrame({"ds": pd.date_range("2023-01-01", periods=8760, freq="h")})
    plan = (
        kc.Forecaster(8784, "naive").fit(hours.assign(y=np.random.default_rng(0).normal(9, 1, 8760))).plan()
    )
    tracemalloc.start()
    totals = plan.totals()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert totals["status"].tolist() == ["ok"]
    assert peak < 2**29
