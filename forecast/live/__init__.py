"""Election night: the loop from a feed of results to a published site."""
