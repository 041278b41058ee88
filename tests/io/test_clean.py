"""The one-pass reading of a large file equals the general one, whatever lies in its middle."""

import pandas as pd
import pytest

from kernelcast.io import clean, reader

LINES = [
    f"{month:%Y-%m},s{shop},{shop}.25,{shop}"
    for shop in range(30)
    for month in pd.date_range("2020", periods=20, freq="MS")
]
MIDDLES = {
    "2030-01,s1,NA,7": True,
    "": True,
    '2030-01,"a, b",1e3,-7': True,
    "2030-01,Köln,1.5,0": True,
    "2030-01,s1,1.5,007": False,
    "2030-01,s1,1.5,0x1f": False,
    "2030-01,s1,1.5,": False,
    "2030-01, s1,1.5,7": False,
    "2030-01,Ko\u0308ln,1.5,7": False,
    "2030-01,s1,(5),7": False,
    "2030-01,s1,1.5": False,
    "2030,s1,1.5,7": False,
    "2030-01 estimate,s1,1.5,7": False,
    "Total,s1,1.5,7": False,
    "month,shop,sales,units": False,
    ",,,": False,
}


@pytest.mark.parametrize("end", [300, 1000])  # the months all differ in the first, and recur in the second
@pytest.mark.parametrize("middle", MIDDLES)
def test_fast_equals_general(saved, monkeypatch, middle, end):
    path = saved("\n".join(["month,shop,sales,units", *LINES[:300], middle, *LINES[300:]]))
    general, results = reader.read_table(path), []
    monkeypatch.setattr(clean, "END", end)
    monkeypatch.setattr(
        reader, "read_clean", lambda *given: results.append(clean.read_clean(*given)) or results[0]
    )
    pd.testing.assert_frame_equal(reader.read_table(path), general)
    assert (results[0] is not None) == MIDDLES[middle]
