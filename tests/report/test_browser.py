"""Each kind of report in real Chromium, at the width of a phone."""

import shutil

import pandas as pd
import pytest

import kernelcast as kc

CHROMIUM = shutil.which("chromium")
PHONE = {"width": 360, "height": 740}
LONG = "a_very_long_name_with_nowhere_to_break_" * 4

pytestmark = [
    pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed"),
    pytest.mark.filterwarnings("error::UserWarning"),
]

# Chinese is legible if two characters draw differently: where a font lacks them, both are the same box.
DRAWS_CHINESE = """() => {
    const [one, other] = ["北", "京"].map(letter => {
        const canvas = document.createElement("canvas"), pen = canvas.getContext("2d");
        pen.font = "30px " + getComputedStyle(document.querySelector("svg text")).fontFamily;
        pen.fillText(letter, 0, 40);
        return canvas.toDataURL();
    });
    return one !== other;
}"""
CHART_TEXTS = """() => [...document.querySelectorAll("svg text")].map(text => {
    const box = text.getBoundingClientRect(), scale = text.ownerSVGElement.getScreenCTM().a;
    const size = parseFloat(getComputedStyle(text).fontSize) * scale;
    return {text: text.textContent, left: box.left, right: box.right, size};
})"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(params=["forecast", "backtest", "risk"])
def report(request, sales, cases, tmp_path):
    path = tmp_path / "report.html"
    frame = sales(["<b>x</b>", "北京市", "$5 to $6", LONG], ahead=6).rename(columns={"price": "价格 $a$"})
    model = kc.Forecaster(6, n_jobs=1)
    if request.param == "forecast":
        ahead = frame[frame["y"].isna()].drop(columns="y")
        future = pd.concat(ahead.assign(scenario=name) for name in ("基准", "<b>x</b>", LONG))
        model.fit(frame.dropna(), future).plan().report(path, fiscal_start=7, budget=2500, lead_time=2)
    elif request.param == "backtest":
        kc.backtest(model, frame.dropna(), 2, models=["theta", "damped"]).report(path)
    else:
        kc.RiskModel("default", 1, "logistic", group="region", n_jobs=1).fit(cases).report(path)
    return path


def test_a_report_on_a_phone(browser, report):
    page, requests, errors = browser.new_page(viewport=PHONE), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.goto(report.as_uri())
    assert requests == [report.as_uri()] and errors == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    shown = page.inner_text("body")
    assert all(name in shown for name in ("<b>x</b>", "北京市", "$5 to $6"))
    assert page.locator("b, script").count() == 0
    assert page.evaluate(DRAWS_CHINESE), "no Chinese font: install one, such as Debian's fonts-noto-cjk"
    texts = page.evaluate(CHART_TEXTS)
    assert len(texts) > 20
    assert [t for t in texts if t["left"] < 0 or t["right"] > PHONE["width"] or t["size"] < 9] == []
