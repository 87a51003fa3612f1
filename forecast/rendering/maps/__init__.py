"""Map geometry, computed once as SVG paths and recoloured for each forecast."""
