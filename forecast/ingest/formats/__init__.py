"""Format detection: encodings, separators, header rows, workbooks, numbers and dates."""
