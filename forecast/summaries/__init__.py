"""Summaries of simulations and evidence, as the tables of a forecast."""
