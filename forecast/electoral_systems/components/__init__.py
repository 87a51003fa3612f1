"""The parts that electoral systems are composed from: formulas, thresholds, transfers and tiers."""
