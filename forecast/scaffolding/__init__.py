"""Commands for starting an election: `init`, `check` and `demo`."""
