"""How many calls may be in flight: a window that grows with success and halves on a 429."""


class Limiter:
    """It starts at one call, so that a wrong key or price shows before it is multiplied."""

    def __init__(self, ceiling: int) -> None:
        self._ceiling = ceiling
        self._window = 1.0
        self._doubles_below = float(ceiling)
        self._last_cut = float("-inf")
        self.paused_until = float("-inf")

    def has_room(self, in_flight: int, now: float) -> bool:
        return in_flight < int(self._window) and now >= self.paused_until

    def grow(self) -> None:
        step = 1 if self._window < self._doubles_below else 1 / self._window
        self._window = min(self._window + step, self._ceiling)

    def cut(self, sent: float, now: float) -> None:
        """The calls of one burst fail together, and count as one signal."""
        if sent > self._last_cut:
            self._window = self._doubles_below = max(self._window / 2, 1.0)
            self._last_cut = now

    def pause(self, until: float) -> None:
        self.paused_until = max(self.paused_until, until)
