"""Synthetic elections with known true results, for the demo, the tests and the benchmarks."""
