"""What every reader returns: canonical tables, and what it had to leave out.

A table has a row for each record, in any order, repeats included:

- observation, pollutant, aod: `station` (text), `time` (UTC), then canonical variables (floats, NaN for
  missing). Optional: `available_time` (UTC), `corrected` (bool), `visibility_bound` (`at_least`, `below`).
- nwp: `model`, `station`, `run_time` (UTC), `lead_h` (whole hours), optionally `available_time`, then
  variables. Numeric columns with unknown names are kept.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from processors.stations import Network
from processors.variables import Kind


class Refusal(NamedTuple):
    source: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.source}{'' if self.line is None else f':{self.line}'}: {self.cause}"


@dataclass
class Reading:
    tables: dict[Kind, pd.DataFrame] = field(default_factory=dict)
    refused: list[Refusal] = field(default_factory=list)
    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)  # values, by (variable, cause)


class Archive(NamedTuple):
    network: Network
    reading: Reading
