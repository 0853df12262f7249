"""The one callback that long functions take, for progress, log lines and cancelling."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .errors import CancelledError


@dataclass(frozen=True)
class Progress:
    """Call it with the share done, 0 to 1. It raises `CancelledError` once the user cancels."""

    report: Callable[[float], None] = lambda share: None
    is_cancelled: Callable[[], bool] = lambda: False
    log: Callable[[str], None] = lambda line: None
    warn: Callable[[str], None] = lambda line: None

    def __call__(self, share: float) -> None:
        self.check()
        self.report(share)

    def check(self) -> None:
        """Stop here if the user has cancelled."""
        if self.is_cancelled():
            raise CancelledError("Cancelled.")

    def part(self, start: float, end: float) -> "Progress":
        """The progress of one step that fills `start` to `end` of the whole."""
        return replace(self, report=lambda share: self.report(start + share * (end - start)))


SILENT = Progress()
