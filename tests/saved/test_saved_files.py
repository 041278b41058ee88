"""Model files from earlier releases open, and predict what they did then."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kernelcast as kc
from kernelcast.forecast.models import MODELS
from kernelcast.io.model_file import VERSION

FILES = sorted(Path(__file__).parent.glob("format-*/*.kc"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_predicts_what_it_did(path):
    model = kc.load(path)
    table = (
        model.predict(pd.read_csv(path.parent / "cases.csv"))
        if path.stem.startswith("risk")
        else model.predict()
    )
    for column, values in json.loads((path.parent / "expected.json").read_text())[path.stem].items():
        assert_allclose(table[column], values, rtol=1e-3, atol=1e-4)


def test_a_fresh_process_knows_every_part_of_every_file():
    script = "import sys, kernelcast as kc; print(len([kc.load(path) for path in sys.argv[1:]]))"
    assert int(
        subprocess.run([sys.executable, "-c", script, *FILES], capture_output=True, check=True).stdout
    ) == len(FILES)


def test_this_format_has_a_file_of_every_model():
    assert set(MODELS) <= {path.stem for path in FILES if path.parent.name == f"format-{VERSION}"}
