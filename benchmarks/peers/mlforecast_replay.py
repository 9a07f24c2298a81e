# /// script
# requires-python = ">=3.11"
# dependencies = [
#   "lightgbm", "mlforecast>=1.1", "pyarrow", "scikit-learn",
#   "xgboost-cpu; sys_platform != 'darwin'", "xgboost; sys_platform == 'darwin'",
# ]
# ///
"""mlforecast's side of `benchmarks.replay`. It needs pandas 2, so it runs in an environment of its own.

mlforecast's `cross_validation(refit=False)` calls `predict` once an issue time, and spends its time on the
overhead of small calls. Here every station and issue time is a series of one `new_df`, as in its guide to
transfer learning, which gives the same forecasts many times sooner. Only `predict` is timed.
"""

import json
import os
import sys
import time
from pathlib import Path

import pandas as pd
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMax, RollingMean, RollingMin
from xgboost import XGBRegressor

ROLLING = {"mean": RollingMean, "lowest": RollingMin, "highest": RollingMax}


def fitted(folder: Path, job: dict) -> MLForecast:
    models = {}
    for library, size in job["trees"].items():
        shared = {"n_estimators": size["count"], "max_depth": size["depth"], "n_jobs": os.cpu_count()}
        shared |= {"learning_rate": 0.05, "max_bin": 63}
        models[library] = (
            LGBMRegressor(num_leaves=size["leaves"], verbose=-1, **shared)
            if library == "lightgbm"
            else XGBRegressor(max_leaves=size["leaves"], **shared)
        )
    forecast = MLForecast(
        models=models,
        freq="h",
        lags=job["lags"],
        lag_transforms={1: [ROLLING[kind](hours) for kind, hours in job["windows"]]},
        date_features=["hour", "month"],
        num_threads=os.cpu_count(),
    )
    return forecast.fit(pd.read_parquet(folder / "training.parquet"), as_numpy=True)


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text())
    forecast, cases = fitted(folder, job), pd.read_parquet(folder / "cases.parquet")
    seconds = []
    for _ in range(job["repeats"]):
        start = time.perf_counter()
        made = forecast.predict(job["horizon"], new_df=cases)
        seconds.append(time.perf_counter() - start)
    forecasts = int(made[list(job["trees"])].notna().all(axis=1).sum())
    print(json.dumps({"seconds": min(seconds), "forecasts": forecasts}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
