"""The classes that a model file may hold.

A stored class is a frozen dataclass whose fields are None, bools, numbers, text, NumPy arrays (not of
objects), other stored classes, and tuples, lists or text-keyed dicts of those. Its name and its fields are
part of the file format.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")

STORED: dict[str, type] = {}


@dataclass_transform(frozen_default=True, eq_default=False)
def stored(name: str) -> Callable[[type[T]], type[T]]:
    """Make the class a frozen dataclass that model files know as `name`."""

    def register(cls: type[T]) -> type[T]:
        STORED[name] = dataclass(frozen=True, eq=False)(cls)
        return cls

    return register
