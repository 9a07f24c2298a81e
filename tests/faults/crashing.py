"""`python -m tests.faults.crashing SEED KILLS`: a worker that is sent SIGKILL so many times, then lives.

Half the deaths fall just before or after a step of the commit order; the rest at any moment. Each life is
a fork, so that it need not import the libraries again.
"""

import os
import random
import signal
import sys
import threading
from itertools import count

import lightgbm  # noqa: F401
import scipy.spatial  # noqa: F401
import xgboost  # noqa: F401

import streamer.worker.faust_app  # noqa: F401
from streamer.monitoring import logs
from streamer.settings import load
from streamer.storage.transaction import Transaction
from streamer.worker.hosting import host


def die(moment):
    print(f"SIGKILL {moment}", file=sys.stderr, flush=True)
    os.kill(os.getpid(), signal.SIGKILL)


def doom(life, chance):
    """Even lives die between the Redis write and the publish, or next to it."""
    fatal, moments, delay_s = chance.randrange(1, 9), count(), chance.uniform(0, 0.05)

    def reach(moment):
        if next(moments) >= fatal:
            if life % 2:
                threading.Timer(delay_s, die, ["at random"]).start()
            elif life % 4 or moment == "before publish":
                die(moment)

    def watch(name):
        original = getattr(Transaction, name)

        async def watched(self, *arguments):
            if name == "commit" or self.output:
                reach(f"before {name}")
            await original(self, *arguments)
            reach(f"after {name}")

        setattr(Transaction, name, watched)

    watch("commit")
    watch("publish")


if __name__ == "__main__":
    seed, kills = map(int, sys.argv[1:])
    logs.configure()
    for life in range(kills):
        if not (child := os.fork()):
            doom(life, random.Random(f"{seed}/{life}"))
            host(load())
            os._exit(0)
        signal.signal(signal.SIGTERM, lambda *_, child=child: (os.kill(child, signal.SIGKILL), os._exit(1)))
        os.waitpid(child, 0)
    host(load())
