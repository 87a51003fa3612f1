"""Fitting the hyperparameters to past elections."""
