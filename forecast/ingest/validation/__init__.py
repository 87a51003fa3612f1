"""Plausibility checks of parsed tables, such as totals, misspellings and outliers."""
