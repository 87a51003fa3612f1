"""Multilevel regression and post-stratification (MRP) of any categorical outcome.

Imputation, turnout and the vote model all use it. `fitting.fit_mrp` is the entry point.
"""
