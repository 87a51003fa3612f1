"""The stored diagnostics of a fit. This module must import no numerical library."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class FitReport(BaseModel):
    """A fit's diagnostics. The Gaussian approximation has no chains, so no optional fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: Literal["gaussian", "hmc", "nuts"]
    rounds: int | None = None
    steps: int | None = None
    """The leapfrog steps in each iteration of static HMC."""
    draws: int
    divergences: int | None = None
    effective_draws_min: float | None = None
    effective_draws_p1: float | None = None
    effective_draws_median: float | None = None
    tail_draws_p1: float | None = None
    r_hat_p99: float | None = None
    r_hat_max: float | None = None
    scale_draws_min: float | None = None
    scale_r_hat_max: float | None = None
    scales: dict[str, float]
    terms: list[str]
    coefficients: int

    @property
    def quick(self) -> bool:
        return self.method == "gaussian"
