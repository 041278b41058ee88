"""Regression on drivers with errors that wander: the parts of `auto` and `kernel` with drivers."""
