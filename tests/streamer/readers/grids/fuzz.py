"""Seeded damage to a whole file."""

import random
from pathlib import Path

from model_store.errors import HazecastError
from processors.stations import Station
from streamer.readers.grids import read_grids


def damaged(whole, seed):
    """Up to three bytes changed, half of them among the headers."""
    chance, data = random.Random(seed), bytearray(whole)
    for _ in range(chance.randint(1, 3)):
        data[chance.randrange(min(len(data), chance.choice([300, 10**6])))] = chance.randrange(256)
    return data


def refusals(name):
    """How many damaged copies are refused. Any other exception is a fault."""
    whole, count = Path(name).read_bytes(), 0
    for seed in range(30):
        copy = Path(f"{name}.{seed}")
        copy.write_bytes(damaged(whole, seed))
        try:
            read_grids([copy], [Station("A", 51.25, 0.5)])
        except HazecastError:
            count += 1
    return count
