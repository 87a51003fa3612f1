"""`forecast check`: report every problem with the inputs at once, without a fit."""
