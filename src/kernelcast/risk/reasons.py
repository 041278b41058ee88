"""Why a case has its probability, in the user's column names and values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.threads import blocks, thread_map
from kernelcast.risk.columns import HUGE, Column, field_columns, first_fields
from kernelcast.risk.labels import spelled
from kernelcast.risk.scorer import BLOCK, Scorer

REASONS = ("reason_1", "reason_2", "reason_3")
Term = tuple[int, ...]  # a column, or two whose ratio the model uses


def explain(
    scorer: Scorer,
    columns: Sequence[Column],
    frame: pd.DataFrame,
    values: Floats,
    flag: Bools,
    n_jobs: int | None,
) -> pd.DataFrame:
    """Three reasons for each row of `frame`, whose fields are `values`, strongest first.

    They are the terms that raise its risk most or, if it is not flagged and is safer than the average case,
    those that lower it most. A table of fewer than three columns leaves the last reasons empty.
    """
    terms, membership = _terms(scorer, columns)
    shape = min(len(REASONS), len(terms)), len(frame)
    strongest, lowering = np.empty(shape, np.int16), np.empty(shape, bool)

    def rank(rows: slice) -> None:
        parts = (scorer.contributions(values[rows]) @ membership).T
        direction = np.where(flag[rows] | (parts.sum(axis=0) > 0), -1, 1)
        strongest[:, rows] = np.argsort(direction * parts, axis=0)[: len(REASONS)]
        lowering[:, rows] = np.take_along_axis(parts, strongest[:, rows], axis=0) < 0

    thread_map(rank, blocks(len(frame), BLOCK), n_jobs)
    reasons = dict.fromkeys(REASONS, pa.nulls(len(frame), pa.large_string()))
    for name, chosen, lowers in zip(REASONS if len(frame) else (), strongest, lowering, strict=False):
        used = np.unique(chosen)
        rows = [np.flatnonzero(chosen == k) for k in used]
        texts = [_describe(terms[k], columns, frame, values, at) for k, at in zip(used, rows, strict=True)]
        text = pa.concat_arrays(texts).take(np.argsort(np.concatenate(rows)))
        reasons[name] = _join(text, _pick(["", ", lowers risk"], lowers.astype(int)))
    return pa.table(reasons).to_pandas().set_axis(frame.index)


def influence(scorer: Scorer, columns: Sequence[Column], values: Floats) -> Floats:
    """Each column's share of the contributions' total size. Two columns halve that of their ratio."""
    terms, membership = _terms(scorer, columns)
    sizes = np.abs(scorer.contributions(values[:: -(-len(values) // BLOCK)]) @ membership).sum(axis=0)
    shares = np.zeros(len(columns))
    for term, size in zip(terms, sizes, strict=True):
        shares[list(term)] += size / len(term)
    return shares / (shares.sum() or 1)


def _terms(scorer: Scorer, columns: Sequence[Column]) -> tuple[list[Term], Floats]:
    """The terms, and the matrix that sums features into them."""
    owner = field_columns(columns).tolist()
    of_feature = [tuple(dict.fromkeys(owner[j] for j in fields)) for fields in scorer.encoding.sources]
    terms = list(dict.fromkeys(of_feature))
    return terms, np.eye(len(terms), dtype=np.float32)[[terms.index(term) for term in of_feature]]


def _describe(
    term: Term, columns: Sequence[Column], frame: pd.DataFrame, values: Floats, rows: Ints
) -> pa.Array:
    """`income = 950 (low)`, `region = north`, `age is blank`, or `balance = 900 against limit = 1000`."""
    starts, texts = first_fields(columns), []
    for column, x in ((columns[j], values[rows, starts[j]]) for j in term):
        if column.kind != "number":
            codes, labels = spelled(frame[column.name].iloc[rows])
            value = _pick(labels.tolist(), codes)
        elif len(term) > 1:
            value = _numbers(x)
        else:
            side = (x < column.usual[0]) + 2 * (x > column.usual[1])
            value = _join(_numbers(x), _pick(["", " (low)", " (high)"], side))
        texts.append(pc.if_else(np.isnan(x), f"{column.name} is blank", _join(f"{column.name} = ", value)))
    return _join(*texts, separator=" against ")


def _numbers(x: Floats) -> pa.Array:
    """To six digits, or to two decimals if that is more."""
    with np.errstate(all="ignore"):
        scale = 10 ** np.clip(5 - np.floor(np.log10(np.abs(x))), 2, 22)
        rounded = np.where(np.abs(x) < HUGE, np.round(x * scale) / scale, x * np.inf)
    return pa.array(rounded).cast(pa.large_string())


def _pick(texts: list[str], codes: Ints) -> pa.Array:
    return pa.array(texts, pa.large_string()).take(codes)


def _join(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    arrays = [pa.scalar(x, pa.large_string()) if isinstance(x, str) else x for x in (*parts, separator)]
    return pc.binary_join_element_wise(*arrays)
