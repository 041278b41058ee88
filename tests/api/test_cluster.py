import socket

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, as_completed
from pandas.testing import assert_frame_equal

import kernelcast as kc
from kernelcast.api import cluster
from kernelcast.io.partitions import read_partitions


@pytest.fixture
def panel():
    """120 seasonal series, of which the first 20 ended long ago and the next 20 are a month late."""
    rng = np.random.default_rng(0)
    y = (
        rng.uniform(50, 500, (120, 1))
        * (1 + 0.3 * np.sin(np.arange(48) * np.pi / 6))
        * rng.lognormal(0, 0.05, (120, 48))
    )
    frame = pd.DataFrame({"unique_id": np.repeat(np.arange(120), 48), "y": y.ravel()})
    frame["ds"] = np.tile(pd.date_range("2019-01-01", periods=48, freq="MS"), 120)
    last = pd.to_datetime(
        np.select([frame["unique_id"] < 20, frame["unique_id"] < 40], ["2021-01", "2022-11"], "2022-12")
    )
    return frame[frame["ds"] <= last].reset_index(drop=True)


def assert_same(table, expected, keys=("unique_id", "ds")):
    ordered = (one.sort_values(list(keys)).reset_index(drop=True) for one in (table, expected))
    assert_frame_equal(*ordered, check_dtype=False, rtol=1e-4)


@pytest.mark.parametrize("mixed", [False, True])
def test_partitions_give_the_single_process_forecast(panel, mixed):
    parts = [part for _, part in panel.groupby(panel.index % 3 if mixed else panel["unique_id"] // 20)]
    table = kc.Forecaster(3).fit(dd.from_map(lambda k: parts[k], range(len(parts)))).predict()
    assert isinstance(table, dd.DataFrame)
    assert_same(table.compute(), kc.Forecaster(3).fit(panel).predict())


@pytest.mark.parametrize("model", ["auto", "arima"])
def test_a_partition_of_only_odd_series_loses_nothing(months, model):
    parts = {"full": months, "empty": months.assign(y=np.nan), "ended": months[:14], "new": months[-2:]}
    frame = pd.concat([part.assign(unique_id=name) for name, part in parts.items()], ignore_index=True)
    indexed = dd.from_pandas(frame.set_index("unique_id"), 4)
    assert_same(
        kc.Forecaster(2, model).fit(indexed).predict().compute(), kc.Forecaster(2, model).fit(frame).predict()
    )


def test_folder_names_are_ids_as_spelled(months, tmp_path):
    for name in ("007", "7"):
        (tmp_path / f"unique_id={name}").mkdir()
        months.to_parquet(tmp_path / f"unique_id={name}" / "a.parquet")
    model = kc.Forecaster(1).fit(read_partitions([tmp_path]))
    assert sorted(model.predict().compute()["unique_id"]) == ["007", "7"]
    assert len(model.plan(history=kc.read_table(tmp_path), hierarchy=True).table) == 3


def test_a_sample_fits_nearly_as_well(panel, monkeypatch):
    monkeypatch.setattr(cluster, "SAMPLE_ROWS", 2_500)
    model = kc.Forecaster(3).fit(dd.from_pandas(panel, 3))
    assert 30 < len(model.state_.histories[0].keys) < 90
    table, whole = (
        model.predict().compute().sort_values(["unique_id", "ds"]),
        kc.Forecaster(3).fit(panel).predict(),
    )
    assert np.nanmean(np.abs(table["forecast"].to_numpy() / whole["forecast"] - 1)) < 0.02


def test_future_drivers_find_their_series(shops):
    past, future = shops.dropna(), shops[shops["sales"].isna()].drop(columns="sales")
    settings = {"horizon": 6, "time": "month", "target": "sales", "id": "shop"}
    model = kc.Forecaster(**settings, drivers=["price", "promo"]).fit(dd.from_pandas(past, 5))
    assert_same(
        model.predict(future).compute(), kc.Forecaster(**settings).fit(shops).predict(), ("shop", "month")
    )
    with pytest.raises(kc.InputError, match="zz"):
        model.predict(pd.concat([future, future[:6].assign(shop="zz")])).compute()


def test_losing_a_worker_changes_no_number(panel):
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local,
        Client(local) as client,
    ):
        table = kc.Forecaster(3).fit(dd.from_pandas(panel, 12)).predict()
        futures = client.compute(table.to_delayed())
        next(as_completed(futures))
        client.restart_workers([min(client.nthreads())])
        disturbed = pd.concat(client.gather(futures))
        assert_frame_equal(disturbed, table.compute(), check_exact=True, check_dtype=False)


def test_the_command_runs_on_local_workers(run, panel, tmp_path):
    dd.from_pandas(panel, 3).to_parquet(tmp_path / "in", write_index=False)
    arguments = (
        "forecast",
        tmp_path / "in",
        "--horizon",
        3,
        "--model",
        "theta",
        "--scheduler",
        "local",
        "--jobs",
        2,
    )
    assert run(*arguments, "--out", tmp_path / "out", "--save", tmp_path / "m.kc")[0] == 0
    expected = kc.Forecaster(3, "theta").fit(panel).predict()
    assert_same(pd.read_parquet(tmp_path / "out"), expected)
    assert_same(kc.load(tmp_path / "m.kc").predict(history=panel), expected)
    for out in (tmp_path / "in", tmp_path):
        assert run(*arguments, "--out", out)[0] == 2
    assert "needs the data" in run("predict", tmp_path / "m.kc")[2]


def test_an_unreachable_scheduler_is_a_clear_error(run, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*closed.getsockname())
        code, _, said = run(
            "forecast", tmp_path / "in", "--horizon", 3, "--scheduler", address, "--out", tmp_path / "out"
        )
    assert code == 2
    assert f"Cannot reach a Dask scheduler at {address}" in said
