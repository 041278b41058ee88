"""Models of synthetic cases saved by version 0.1.0, which every later version must open and score alike."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kernelcast as kc

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("model", ["auto", "osvm", "logistic"])
def test_an_old_file_gives_its_old_scores(model):
    cases = pd.read_csv(SAVED / "scores.csv")
    np.testing.assert_allclose(
        kc.load(SAVED / f"{model}.kc").predict(cases).probability, cases[model], atol=1e-4
    )
