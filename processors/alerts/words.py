"""The fixed words of an alert."""

from typing import Literal

Severity = Literal["minor", "moderate", "severe", "extreme"]
Status = Literal["raised", "updated", "cleared"]
Reason = Literal[
    "forecast", "observed", "eased", "earlier", "later", "longer", "worse", "likelier", "silent", "resumed",
    "passed", "withdrawn",
]  # fmt: skip
