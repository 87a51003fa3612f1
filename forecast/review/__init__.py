"""Decide which forecasts and results are held for an editor, and which evidence is quarantined."""
