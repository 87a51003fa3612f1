"""Score one forecast against a result. This stage fits nothing and writes nothing."""
