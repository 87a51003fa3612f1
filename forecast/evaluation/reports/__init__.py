"""HTML reports for the analyst. They are written to the workspace and never published."""
