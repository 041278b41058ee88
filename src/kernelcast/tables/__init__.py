"""Frames in and out, periods, numbers and the roles of columns."""
