"""The statistical model: from a snapshot of the evidence to simulated votes. See docs/method.md."""
