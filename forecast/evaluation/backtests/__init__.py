"""Forecast past days again, by every method, and score them: one election or a directory of many."""
