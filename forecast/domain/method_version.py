"""The declared version of the statistical method.

Increment it whenever the same inputs and settings would give different numbers, or a cache different
content. Archived days then become stale. A test pins each version to its recorded numbers.
"""

METHOD_VERSION = "6"
