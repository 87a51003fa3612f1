"""Election night: counted votes are fixed, and are evidence about the votes that remain."""

from forecast.models.live.count_update import apply_counts

__all__ = ["apply_counts"]
