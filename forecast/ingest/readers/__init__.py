"""One reader for each input table. Each returns domain types."""
