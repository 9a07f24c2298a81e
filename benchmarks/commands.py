"""Wall time and peak memory of whole commands. The backtests need the real archives in `shared/`."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.deployment import HAZECAST, Deployment
from tests.support import SHARED

ARCHIVES = SHARED / "archives"
_AGAINST_YARDSTICK = {
    "korea": "korea --split 2021-01-01",
    "beijing-pm25": "beijing --target pm25 --split 2016-01-01",
}
_OTHER_MODELS = {
    "bfm_atlantic": "atlantic --model bfm --split 2024-07-01 --issue-hours 18 --horizon 29",
    "bfm_china_cities": "china-cities --model bfm --split 2025-01-01",
    "nskea_beijing": "beijing --target pm25 --model nskea --split 2016-01-01",
    "pgml_china_cities": "china-cities --target dust --model pgml --split 2025-01-01 --horizon 72",
    "fusion_china_cities": "china-cities --target dust --split 2025-01-01 --horizon 72",
}


def cost(*words: object, program: tuple[object, ...] = HAZECAST, **options: object) -> tuple[float, float]:
    """Seconds and megabytes."""
    began = time.perf_counter()
    child = subprocess.Popen([*map(str, (*program, *words))], stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, words
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def measure() -> dict[str, float]:
    figures = {"help_s": min(cost("--help")[0] for _ in range(5))}
    figures["demo_s"] = cost("demo", "--exit", env=os.environ | {"HAZECAST_HTTP__PORT": "0"})[0]
    with TemporaryDirectory() as name:
        for case, words in (_AGAINST_YARDSTICK | _OTHER_MODELS).items():
            archive, *options = words.split()
            seconds, megabytes = cost("backtest", ARCHIVES / archive, *options, "--out", Path(name, case))
            figures |= {f"backtest_{case}_s": seconds, f"backtest_{case}_mb": megabytes}
            if case in _AGAINST_YARDSTICK:
                yardstick_s, _ = cost(case, program=(sys.executable, SHARED / "yardstick.py"))
                figures[f"backtest_{case}_over_yardstick"] = seconds / yardstick_s
        return figures | _with_a_daemon(Path(name))


def _with_a_daemon(folder: Path) -> dict[str, float]:
    with Deployment(folder / "daemon") as daemon:

        def seconds(*words: object) -> float:
            return cost(*words, cwd=daemon.folder, env=daemon.environment)[0]

        small, large = (ARCHIVES / name / "observations.csv.gz" for name in ("atlantic", "korea"))
        figures = {"read_small_s": seconds("read", small), "read_large_s": seconds("read", large)}
        figures["train_korea_s"] = seconds("train", ARCHIVES / "korea")
        figures["models_s"] = seconds("models")
        daemon.start()
        figures["send_large_s"] = seconds("send", large)
        daemon.settle()
        figures["tail_large_s"] = seconds("tail", "observations", "--no-follow")
    return figures
