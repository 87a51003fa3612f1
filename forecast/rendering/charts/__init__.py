"""Chart geometry for the templates, and Matplotlib figures."""
