"""The downloadable data files of a forecast."""
