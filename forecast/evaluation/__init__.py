"""Compare forecasts with real results: scores, backtests, model comparison and their reports."""
