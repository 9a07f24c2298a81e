"""What tests need from the machine. In CI a missing thing fails the test; elsewhere it skips."""

import os
import shutil
import socket
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(relative):
    """A real sample or archive from the folder `shared` beside the checkout."""
    path = SHARED / relative
    if not path.exists():
        lacking(f"{path} is absent")
    return path


def program(name):
    return shutil.which(name) or lacking(f"{name} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
