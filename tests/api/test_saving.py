import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import kernelcast as kc
from kernelcast.forecast.models import MODELS, find_model


def by_shop(**more):
    return kc.Forecaster(6, time="month", target="sales", id="shop", **more)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_predicts_the_same_after_loading(shops, tmp_path, name):
    model = by_shop(model=name, drivers=[] if find_model(name).drivers == "never" else ["price"]).fit(
        shops[:66]
    )
    kc.save(model, tmp_path / "model.kc")
    assert_frame_equal(kc.load(tmp_path / "model.kc").predict(), model.predict(), check_exact=True)


def test_stored_names_are_unique():
    source = "".join(path.read_text("utf-8") for path in Path(kc.__file__).parent.rglob("*.py"))
    names = re.findall(r'@stored\("(.+)"\)', source)
    assert len(names) == len(set(names)) > 10


def test_a_new_process_predicts_the_same(shops, tmp_path):
    model = by_shop(as_of=pd.Timestamp("2022-12-01"), hierarchy=True).fit(shops)
    kc.save(model, tmp_path / "model.kc")
    command = [sys.executable, "-m", "kernelcast", "predict", "model.kc", "--out", "new.parquet"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert_frame_equal(pd.read_parquet(tmp_path / "new.parquet"), model.predict(), check_exact=True)


def test_newer_history_may_add_drop_and_reorder_series(months):
    model = kc.Forecaster(2).fit(pd.concat([months[:30].assign(unique_id=name) for name in "bc"]))
    table = model.predict(
        history=pd.concat([months.assign(unique_id="c"), months.assign(unique_id="a", y=7.0)])
    )
    assert table[["unique_id", "forecast"]].round(4).to_numpy().tolist() == [
        ["a", 7],
        ["a", 7],
        ["c", 1],
        ["c", 2],
    ]


def test_a_users_regressor_and_an_unfitted_model_are_refused(shops, tmp_path):
    with pytest.raises(kc.InputError, match=r"cannot be saved.*Ridge"):
        kc.save(by_shop(model=Ridge()).fit(shops), tmp_path / "model.kc")
    with pytest.raises(kc.InputError, match="fitted"):
        kc.save(by_shop(), tmp_path / "model.kc")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("since", ["2022-07", "2022-03"])
def test_an_extract_updates_the_saved_history(months, since):
    model = kc.Forecaster(2).fit(pd.concat([months[:30].assign(unique_id=name) for name in ("a", "silent")]))
    table = model.predict(history=months[:32][months["ds"][:32] >= since].assign(unique_id="a"))
    assert table["forecast"].round(4).tolist() == [9, 10, 9, 10]
    assert table["status"].tolist() == ["ok"] * 2 + ["late: bridged from 2022-06"] * 2
