"""Risk models, calibration and reasons."""
