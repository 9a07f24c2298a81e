"""Reading made-up files as `hazecast read` does."""

from streamer.readers.files import read_files
from streamer.readers.records import rows
from streamer.settings.reading import ReadingSettings


def records(reading):
    return [row for kind, table in reading.tables.items() for row in rows(kind, table)]


def read(folder, content, name="table.csv", stations=None, **settings):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_files([path], stations, ReadingSettings(**settings))


def column(reading, name):
    return [row.get(name) for row in records(reading)]


def refusals(reading):
    return [f"{refusal.line}: {refusal.cause}" for refusal in reading.refused]
