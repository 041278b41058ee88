"""Real classification and regression sets as arrays: text one-hot, gaps at the median, columns standardised."""

from pathlib import Path

import numpy as np
import pandas as pd

# name: file, target, the positive class
CLASSIFICATION = {
    "australian": ("risk/australian_credit.csv", "class", 1),
    "german": ("risk/german_credit.csv", "default", 1),
    "bank": ("risk/bank_marketing.csv", "subscribed", "yes"),
    "polish": ("risk/polish_bankruptcy_5year.csv", "bankrupt", 1),
    "taiwan": ("risk/taiwan_card_default.csv", "default", 1),
}
# name: file, target, the time column
REGRESSION = {
    "bikes": ("sales/bike_rentals_daily.csv", "rentals", "date"),
    "juice": ("sales/orange_juice_weekly.csv", "units", "week_start"),
    "rossmann": ("sales/rossmann_daily.csv", "sales", "date"),
}


def classification(data: Path, name: str, rows: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and the 0/1 labels of at most `rows` cases, in a fixed random order."""
    file, target, positive = CLASSIFICATION[name]
    frame = _sample(data / file, rows)
    return _inputs(frame.drop(columns=target)), (frame[target] == positive).to_numpy(int)


def regression(data: Path, name: str, rows: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The inputs, with a trend and the calendar, and the standardised log target of at most `rows` cases."""
    file, target, time = REGRESSION[name]
    frame = _sample(data / file, rows)
    dates = pd.to_datetime(frame.pop(time))
    y = np.log1p(frame.pop(target).to_numpy(float))
    frame = frame.assign(trend=dates.astype("int64"), month=dates.dt.month, weekday=dates.dt.weekday)
    return _inputs(frame), (y - y.mean()) / y.std()


def _sample(path: Path, rows: int | None) -> pd.DataFrame:
    return pd.read_csv(path, low_memory=False).sample(frac=1, random_state=0).iloc[:rows]


def _inputs(frame: pd.DataFrame) -> np.ndarray:
    numbers = pd.get_dummies(frame).astype(float)
    x = numbers.fillna(numbers.median()).to_numpy()
    x = x[:, np.ptp(x, axis=0) > 0]
    return np.ascontiguousarray((x - x.mean(axis=0)) / x.std(axis=0))
