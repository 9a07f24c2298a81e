"""Whether a worker is well (`/healthz`) and able to work (`/readyz`)."""

import time


class Health:
    def __init__(self, stall_s: float) -> None:
        self._stall_s = stall_s
        self.outages: dict[str, str] = {"start": "not connected yet"}  # what is failing, and why
        self._position: object = None
        self._moved_at = time.monotonic()
        self._has_work = False

    def observe(self, position: object, has_work: bool) -> None:
        """Notes how far the daemon as a whole has got, and whether anything waits."""
        if position != self._position or not self._has_work:
            self._position, self._moved_at = position, time.monotonic()
        self._has_work = has_work

    def faults(self) -> list[str]:
        """A worker that waits for a service is unready but well: a restart would not help it."""
        frozen_s = time.monotonic() - self._moved_at
        if self._has_work and frozen_s > self._stall_s and "services" not in self.outages:
            return [f"input is waiting, and nothing has moved for {frozen_s:.0f} s"]
        return []

    def obstacles(self) -> list[str]:
        return [f"{duty}: {cause}" for duty, cause in self.outages.items()]
