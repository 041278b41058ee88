"""Panels, forecast models, intervals and backtests."""
