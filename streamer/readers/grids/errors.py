"""Why a gridded file is not read, and the limits past which it is refused."""

from model_store.errors import HazecastError

MAX_FILE_BYTES = 64 * 2**30
MAX_GRID_POINTS = 50_000_000
MAX_LEAD_H = 2_400
MAX_FIELDS = 500_000
MAX_VALUES = 200_000_000


class IncompleteFileError(HazecastError):
    """The file is absent, cut short or damaged. It may be whole when its writer has finished."""


def incomplete(cause: object) -> IncompleteFileError:
    return IncompleteFileError(
        f"incomplete or damaged ({cause}); wait for it to be written or fetch it again"
    )


def check_limit(count: float, limit: int, what: str) -> None:
    if count > limit:
        raise HazecastError(f"{count:,.0f} {what} is past the limit of {limit:,}; cut it down or split it")
