"""Times a step of one photo on one thread through C, Java and Python: the best of five medians."""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np

import hone

ROUNDS = 5
STEPS = 3000


def last_line(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).splitlines()[-1]


def through_c(build: Path, model: Path) -> float:
    options = ["--batch", "1", "--threads", "1", "--optimizer", "adam", "--seconds", "0.5"]
    event = json.loads(last_line(build / "bin/hone", "bench", model, "--json", *options))
    return 1e3 * event["median_ms"]


def through_java(build: Path, model: Path) -> float:
    java = ["java", f"-Djava.library.path={build}/lib", "-cp", f"{build}/lib/hone.jar"]
    return float(last_line(*java, Path(__file__).with_name("StepTime.java"), model, str(STEPS)))


def through_python(_: Path, model: Path) -> float:
    session = hone.Session(model, hone.Options(threads=1))
    image = np.random.default_rng(0).random((1, 1, 28, 28), np.float32)
    label = np.zeros(1, np.int64)
    times = []
    for _step in range(STEPS):
        start = time.perf_counter()
        session.train_step(image, label)
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with the Java API")
    parser.add_argument("model", type=Path, help="the demo's classifier")
    args = parser.parse_args()

    ways = {"C": through_c, "Java": through_java, "Python": through_python}
    rounds = [[way(args.build, args.model) for way in ways.values()] for _ in range(ROUNDS)]
    best = np.min(rounds, axis=0)
    for name, microseconds in zip(ways, best, strict=True):
        print(f"{name:7} {microseconds:6.1f} us  {microseconds - best[0]:+5.1f}")


if __name__ == "__main__":
    main()
