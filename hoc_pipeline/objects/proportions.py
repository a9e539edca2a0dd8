"""The ranges that generated containers' measurements are drawn from."""

Range = tuple[float, float]


def within(bounds: Range, share: float) -> float:
    """The value that lies `share` of the way through a range."""
    return bounds[0] + share * (bounds[1] - bounds[0])
