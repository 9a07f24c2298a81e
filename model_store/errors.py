"""The error that commands show as one line."""


class HazecastError(Exception):
    """Something a user can mend. The message names the cause and says what to do."""
