from textwrap import dedent

import pytest

from kernelcast.core.notes import collect
from kernelcast.io.reader import read_table
from kernelcast.io.series import name_series
from kernelcast.tables.roles import find_time


@pytest.fixture
def saved(tmp_path):
    """Saves text, without its indentation, or bytes."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return path

    return save


@pytest.fixture(scope="session")
def series_of():
    """Reads a file as {series: {period: value}}."""

    def read(path, **options):
        long = name_series(*find_time(read_table(path, **options), None), None, None).long()
        assert not long.duplicated(["series", "period"]).any()
        return {
            name: dict(zip(rows.period, rows.value, strict=True)) for name, rows in long.groupby("series")
        }

    return read


@pytest.fixture
def notes():
    with collect() as made:
        yield made
