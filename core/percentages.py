"""Shares in percent, with enough decimals that some never reads as none, nor most as all."""

from collections.abc import Iterable

# A share this close to 0 or 1 differs from it only by the rounding of floats.
ROUNDING = 1e-9


def percent_text(share: float, decimals: int = 1) -> str:
    """Format a share in percent, with more than `decimals` where it would read as 0% or 100%.

    >>> [percent_text(each) for each in (0.0, 0.0004, 0.25, 0.9995, 1.0)]
    ['0.0%', '0.04%', '25.0%', '99.95%', '100.0%']
    """
    return f"{share * 100:.{decimals_for([share * 100], decimals)}f}%"


def points_text(change: float, decimals: int = 1) -> str:
    """Format the size of a change in a share, in percentage points and with no sign.

    >>> [points_text(each) for each in (-0.041, 0.00003, 0.0)]
    ['4.1', '0.003', '0.0']
    """
    size = abs(change) * 100
    return f"{size:.{decimals_for([size], decimals)}f}"


def decimals_for(percentages: Iterable[float | None], least: int) -> int:
    """Return the fewest decimals at which no figure is rounded to 0 or to 100.

    Args:
        percentages: The figures, already multiplied by 100. Signs, None and NaN are ignored.
        least: The usual number of decimals.
    """
    decimals = least
    for size in (abs(each) for each in percentages if each is not None):
        if min(size, abs(size - 100)) > 100 * ROUNDING:
            while round(float(size), decimals) in (0, 100):
                decimals += 1
    return decimals
