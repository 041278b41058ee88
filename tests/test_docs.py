"""Every `python` and `console` block of the manual runs, and every link between its pages leads somewhere."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kernelcast as kc
from kernelcast.core.stored import STORED
from kernelcast.forecast.models import MODELS
from kernelcast.search.catalogue import SEARCHES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p) and p.stem != "architecture"], ids=lambda p: p.name
)
def test_examples_run(page, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    runpy.run_path("examples/make_samples.py")
    names = {}
    for kind, code in blocks(page):
        if kind == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            status, _, said = run(*shlex.split(line)[1:])
            assert status == 0, said


def test_the_architecture_page_adds_a_model_and_a_search(months, monkeypatch):
    module = ModuleType("kernelcast.forecast.models.drift")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(STORED, "drift", None)
    for _, code in blocks(ROOT / "docs" / "architecture.md"):
        exec(code, vars(module))
    monkeypatch.setitem(MODELS, "drift", "drift:DRIFT")
    monkeypatch.setitem(SEARCHES, "shrinking", module.Shrinking())
    assert_allclose(
        kc.Forecaster(2, "drift").fit(months.assign(y=np.arange(36))).predict()["forecast"], [36, 37]
    )
    x = np.random.default_rng(0).normal(size=(80, 1))
    assert kc.KernelSearchCV(kc.SVR(), "shrinking", random_state=0).fit(x, np.sin(x[:, 0])).best_score_ > 0.9


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_public_name_has_a_docstring():
    for name in kc.__all__:
        public = getattr(kc, name)
        members = [member for key, member in vars(public).items() if key[0] != "_" and callable(member)]
        assert all(one.__doc__ for one in [public, *members] if one.__module__.startswith("kernelcast")), name
