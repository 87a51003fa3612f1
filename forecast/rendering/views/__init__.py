"""View models: a forecast's tables, rounded and arranged for the templates."""
