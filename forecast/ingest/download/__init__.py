"""Download poll files from a directory, an HTTP server or S3, and store every version."""
