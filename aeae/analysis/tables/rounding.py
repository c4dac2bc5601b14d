"""Numbers for people to read. Rounding never hides whether an interval holds 0."""

from aeae.analysis.intervals import Estimate

PLACES = 3
_MOST_PLACES = 9
"""What is still 0 there is an error of floating point."""


def printed(estimate: Estimate, signed: bool = False) -> tuple[str, str]:
    """The value and its interval, with more places if an end would look like 0 and is not."""
    if estimate.mean is None:
        return "n/a", ""
    places = max(map(_places, estimate.ci or ()), default=PLACES)

    def text(number: float) -> str:
        sign = "+" if signed and round(number, places) else ""
        return f"{number:{sign}z.{places}f}"

    span = f"[{text(estimate.ci[0])}, {text(estimate.ci[1])}]" if estimate.ci else ""
    return text(estimate.mean), span


def side_of_zero(estimate: Estimate) -> int | None:
    """1 if the interval as it is printed lies above 0, -1 if below, and 0 if it holds 0."""
    if estimate.ci is None:
        return None
    low, high = (round(end, _MOST_PLACES) for end in estimate.ci)
    return int(low > 0) - int(high < 0)


def is_zero(estimate: Estimate) -> bool:
    return estimate.mean is not None and not round(estimate.mean, _MOST_PLACES)


def _places(end: float) -> int:
    return next((n for n in range(PLACES, _MOST_PLACES + 1) if round(end, n)), PLACES)
