"""Posterior inference for a multilevel multinomial logit, on plain arrays.

`regression` defines the input and `posterior_sampling` is the entry point. `newton` fits a Laplace
approximation, `whitening` derives sampling coordinates from it, `hmc` runs Stan in those
coordinates, and `diagnostics` checks convergence.
"""
