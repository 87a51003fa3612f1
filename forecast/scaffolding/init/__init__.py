"""Infer an election file from a directory of tables."""
