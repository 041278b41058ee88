from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest


class Parsed(HTMLParser):
    """A page's visible text, tags, ids, table rows and blocks of code."""

    def __init__(self, html):
        super().__init__()
        self.html, self.pieces, self.tags, self.ids, self.rows, self.code = html, [], set(), [], [], []
        self.inside = None
        self.feed(html)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids += [value for name, value in attributes if name == "id"]
        self.inside = tag
        if tag == "tr":
            self.rows.append([])

    def handle_endtag(self, tag):
        self.inside = None

    def handle_data(self, text):
        if self.inside != "style":
            self.pieces.append(text)
        if self.inside == "td" and text.strip():
            self.rows[-1].append(" ".join(text.split()))
        if self.inside == "pre":
            self.code.append(text)


@pytest.fixture
def page(tmp_path):
    """Write a result's report, check what must hold for every report, and return it parsed."""

    def write(result, **options):
        result.report(tmp_path / "page.html", **options)
        parsed = Parsed((tmp_path / "page.html").read_text(encoding="utf-8"))
        assert not {"script", "b", "img", "a", "iframe"} & parsed.tags
        assert len(parsed.ids) == len(set(parsed.ids))
        assert "://" not in parsed.html and str(tmp_path) not in parsed.html
        words = {word.strip("+−±%.,;()").lower() for word in parsed.text.split()}
        assert not words & {"nan", "inf", "nat", "<na>"}
        return parsed

    return write


@pytest.fixture(scope="session")
def sales():
    """Make monthly series that grow, have a season, and follow `price`; `ahead` more rows have no target."""

    def make(ids=("a",), months=48, ahead=0):
        rng, t = np.random.default_rng(0), np.arange(months + ahead)
        tables = []
        for size, name in enumerate(ids, 1):
            price = rng.uniform(9, 11, len(t))
            y = size * (100 + 2 * t + 10 * np.sin(t * np.pi / 6) + rng.normal(0, 1, len(t))) * 10 / price
            ds = pd.period_range("2020-01", periods=len(t), freq="M").astype(str)
            tables.append(
                pd.DataFrame(
                    {"unique_id": name, "ds": ds, "y": np.where(t < months, y, np.nan), "price": price}
                )
            )
        return pd.concat(tables, ignore_index=True)

    return make


@pytest.fixture(scope="session")
def cases():
    rng = np.random.default_rng(0)
    debt, region = rng.normal(size=300), rng.choice(["<b>x</b>", "北京市", "$5 to $6"], 300)
    risky = debt + 2 * (region == "<b>x</b>") + rng.normal(size=300) > 1.5
    return pd.DataFrame({"负债": debt, "region": region, "default": risky.astype(int)})
