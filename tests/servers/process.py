"""A server process that a test can stop, kill and start again."""

import socket
import subprocess
import time


def wait_until(condition, seconds=60, what=None):
    """Polls until the condition gives something true, and returns it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what() if what else condition}")
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    def __init__(self, command, folder, port):
        self.command, self.folder, self.port = [str(word) for word in command], folder, port
        self.log = folder / "server.log"

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        wait_until(lambda: is_listening(self.port) or self.process.poll() is not None, 120)
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()
