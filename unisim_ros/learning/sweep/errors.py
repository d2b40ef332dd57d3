"""What can be wrong with a sweep as a whole. What goes wrong in one run is part of its result."""


class SweepError(ValueError):
    """A sweep cannot start or go on. The message says why."""
