"""Gates: states of a driver or of the calendar in which nothing is sold, such as a closed shop."""

import numpy as np

from kernelcast.core.arrays import Bools
from kernelcast.core.stored import stored
from kernelcast.forecast.models.regression.sheet import Sheet
from kernelcast.forecast.panel import Driver, Panel

_CHANCE = 1e-4  # zeros that are less likely than this to be luck make a gate
_PURE = 0.98  # the share of zeros behind a gate of the whole panel, whose records may hold a few slips
_LONGEST = 168  # of the seasons whose phases can be gates


@stored("gates")
class Gates:
    """The gates that the whole panel shows. A series can add its own, and overrule these by having sold."""

    shared: tuple[int, ...]  # indices of `_states`
    columns: tuple[Driver, ...]
    seasons: tuple[int, ...]

    @classmethod
    def learn(cls, panel: Panel, sheet: Sheet) -> "Gates":
        """Take the state that explains most zeros, then the next among the rows left, while one is clear.

        So a holiday is no gate if the shop's being closed already explains its zeros.
        """
        states = _states(sheet, panel.columns)[sheet.known]
        zero = sheet.y[sheet.known] == 0
        shared: list[int] = []
        while zero.any():
            rows, zeros = states.sum(axis=0), states[zero].sum(axis=0)
            elsewhere = (zero.sum() - zeros + 0.5) / (len(zero) - rows + 1)
            clear = (zeros >= _PURE * rows) & (elsewhere**zeros < _CHANCE)
            if not clear.any():
                break
            shared.append(int(np.argmax(zeros * clear)))
            left = ~states[:, shared[-1]]
            states, zero = states[left], zero[left]
        return cls(tuple(shared), panel.columns, tuple(m for m in panel.seasons if m <= _LONGEST))

    def shut(self, sheet: Sheet) -> Bools:
        """(series, row): where the value is certain to be zero."""
        zero = sheet.y == 0
        shut = np.zeros_like(zero)
        if not (self.shared or zero.any()):
            return shut
        states = _states(sheet, self.columns)
        sold = sheet.known & ~zero
        for j in self.shared:
            state = states[:, :, j]
            shut |= state & ((state & sold).sum(axis=1) <= 0.1 * (state & zero).sum(axis=1))[:, None]
        if (zero & ~shut).any():
            phases = [sheet.positions[:, :, None] % m == np.arange(m) for m in self.seasons]
            shut |= _own(np.concatenate([states, *phases], axis=2), zero & ~shut, sold & ~shut)
        return shut & ~(sheet.y < 0).any(axis=1, keepdims=True)


def _states(sheet: Sheet, columns: tuple[Driver, ...]) -> Bools:
    """(series, row, state): each driver at zero, then each switch on, unless a declared sign forbids that gate."""
    signs = np.array([column.sign for column in columns])
    switches = np.array([column.kind == "switch" for column in columns])
    off = np.where(signs > 0, sheet.x <= 0, sheet.x == 0) & (signs >= 0)
    return np.concatenate([off, (sheet.x >= 1) & switches & (signs <= 0)], axis=2)


def _own(states: Bools, zero: Bools, sold: Bools) -> Bools:
    """The rows in a state in which the series has never sold, on too many separate occasions for luck."""
    zeros, sales = (states & zero[:, :, None]).sum(axis=1), (states & sold[:, :, None]).sum(axis=1)
    elsewhere = (zero.sum(axis=1)[:, None] - zeros + 0.5) / ((zero | sold).sum(axis=1)[:, None] - zeros + 1)
    occasions = (states[:, 1:] & ~states[:, :-1] & zero[:, 1:, None]).sum(axis=1)
    gates = (sales == 0) & (elsewhere**occasions < _CHANCE)
    return (states & gates[:, None, :]).any(axis=2)
