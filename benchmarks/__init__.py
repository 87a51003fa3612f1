"""Timings, comparisons with other libraries, calibration checks and hyperparameter fitting."""
