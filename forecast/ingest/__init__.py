"""Download, parse and validate the input tables."""
