"""Outside services: a module for each, the live feeds built on them, and the download of history."""
