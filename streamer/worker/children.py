"""Work that runs in a process of its own."""

import asyncio
import os
import sys
from typing import NamedTuple


class Outcome(NamedTuple):
    status: int  # negative if a signal ended it
    output: bytes
    errors: list[str]


async def run_module(module: str, *arguments: str, given: bytes = b"", niceness: int = 0) -> Outcome:
    """The child is killed if this is cancelled."""
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", module, *arguments, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        if niceness:
            os.setpriority(os.PRIO_PROCESS, child.pid, niceness)
        output, errors = await child.communicate(given)
    finally:
        if child.returncode is None:
            child.kill()
    return Outcome(await child.wait(), output, errors.decode(errors="replace").splitlines())
