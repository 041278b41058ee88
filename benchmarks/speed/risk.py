"""Risk models beside a tuned LightGBM and scikit-learn, on one thread, from a table to new cases' probabilities.

Our times include the held-out test of the model and of its baseline, and three reasons for each new case.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import kernelcast as kc
from benchmarks.harness import Race, Setup
from benchmarks.real_sets import CLASSIFICATION
from kernelcast.core.notes import muted

TARGET = "default"


def races(setup: Setup) -> Iterator[Race]:
    for name, model, peer_name, peer, rows in [
        ("german", "auto", "LightGBM, 20 candidates, 5 folds", _lightgbm, 1000),
        ("taiwan", "auto", "LightGBM, 20 candidates, 5 folds", _lightgbm, 30_000),
        ("german", "osvm", "scikit-learn SVC, 20 candidates, 5 held-out folds", _svc, 1000),
        ("taiwan", "osvm", "scikit-learn SVC, 20 candidates, 5 held-out folds", _svc, 2000),
        ("german", "logistic", "scikit-learn LogisticRegressionCV, 5 held-out folds", _logistic, 1000),
        ("taiwan", "logistic", "scikit-learn LogisticRegressionCV, 5 held-out folds", _logistic, 30_000),
    ]:
        frame = pd.read_csv(setup.data / CLASSIFICATION[name][0])
        frame = frame.sample(150 if setup.quick else rows, random_state=0)
        new, past = frame[: len(frame) // 10], frame[len(frame) // 10 :]
        yield Race(
            f"Risk, `{model}`, {len(frame):,} cases",
            partial(_ours, model, past, new),
            peer_name,
            partial(_theirs, peer, past, new),
            target=1 / 1.2 if model == "logistic" else 2,
            check=partial(_aucs, new[TARGET]),
        )


def _ours(model: str, past: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    with muted():
        return kc.RiskModel(TARGET, 1, model, n_jobs=1).fit(past).predict(new).probability


def _theirs(peer: object, past: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    x = pd.get_dummies(pd.concat([past, new]).drop(columns=TARGET)).to_numpy(float)
    with threadpool_limits(1):
        return peer(x[: len(past)], past[TARGET].to_numpy(), x[len(past) :])


def _aucs(y: pd.Series, ours: object, theirs: object) -> str:
    return f"AUC {roc_auc_score(y, ours):.3f} against {roc_auc_score(y, theirs):.3f}"


def _lightgbm(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    from lightgbm import LGBMClassifier
    from sklearn.model_selection import RandomizedSearchCV

    space = {
        "num_leaves": [7, 15, 31, 63],
        "learning_rate": [0.02, 0.05, 0.1],
        "min_child_samples": [10, 20, 50],
        "colsample_bytree": [0.5, 1.0],
    }
    model = LGBMClassifier(n_jobs=1, verbose=-1)
    search = RandomizedSearchCV(model, space, n_iter=20, cv=5, scoring="roc_auc", random_state=0)
    return search.fit(x, y).predict_proba(new)[:, 1]


def _svc(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    from sklearn.model_selection import GridSearchCV, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    space = {"C": np.logspace(-1, 2, 4), "gamma": np.logspace(-3, -1, 5)}
    search = make_pipeline(StandardScaler(), GridSearchCV(SVC(), space, cv=3, scoring="roc_auc"))
    cross_val_predict(search, x, y, cv=5, method="decision_function")
    return search.fit(x, y).decision_function(new)


def _logistic(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.model_selection import cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), LogisticRegressionCV(cv=3, scoring="neg_log_loss"))
    cross_val_predict(model, x, y, cv=5, method="predict_proba")
    return model.fit(x, y).decision_function(new)
