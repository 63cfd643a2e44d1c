"""Times each call through C, Java, Python and the command line, beside a plain read or write."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import hone

CLASSES = (10, 500)  # the second head makes the classifier ten times as large
ROUNDS = 3
SECONDS = 0.2  # for each call in each round
IMAGE = np.random.default_rng(0).random((1, 1, 28, 28), np.float32)
LABEL = np.zeros(1, np.int64)

Times = dict[str, float]  # milliseconds, by call


class Files(NamedTuple):
    model: Path
    checkpoint: Path
    exported: Path


def median_ms(call: Callable[[], object]) -> float:
    times = []
    end = time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def through_program(command: list[str | Path], files: Files) -> Times:
    lines = subprocess.check_output([*command, *files, str(SECONDS)], text=True).splitlines()
    return {call: float(milliseconds) for call, milliseconds in map(str.split, lines)}


def through_python(files: Files) -> Times:
    options = hone.Options(threads=1)
    session = hone.Session(files.model, options)
    return {
        "open": median_ms(lambda: hone.Session(files.model, options)),
        "train_step": median_ms(lambda: session.train_step(IMAGE, LABEL)),
        "infer": median_ms(lambda: session.infer(IMAGE)),
        "save": median_ms(lambda: session.save_checkpoint(files.checkpoint)),
        "load": median_ms(lambda: session.load_checkpoint(files.checkpoint)),
        "export": median_ms(lambda: session.export_onnx(files.exported)),
    }


def through_command_line(program: Path, files: Files) -> Times:
    """Steps are as `hone bench` reports them. The rest are whole commands, start included."""
    image, label = files.model.with_name("image.npy"), files.model.with_name("label.npy")
    np.save(image, IMAGE)
    np.save(label, LABEL)
    checkpoint: list[str | Path] = ["--checkpoint", files.checkpoint]

    def run(command: str, *options: str | Path) -> bytes:
        common: list[str | Path] = [files.model, "--json", "--threads", "1"]
        return subprocess.check_output([program, command, *common, *options])

    def bench(mode: str) -> float:
        options = ["--batch", "1", "--optimizer", "adam", "--seconds", str(SECONDS)]
        return json.loads(run("bench", "--mode", mode, *options).splitlines()[-1])["median_ms"]

    def train_and_save() -> None:
        files.checkpoint.unlink()
        options = ["--batch", "1", "--optimizer", "adam", "--steps", "1"]
        run("train", "--data", image, "--labels", label, *options, *checkpoint)

    return {
        "open": median_ms(lambda: run("inspect")),
        "train_step": bench("train"),
        "infer": bench("infer"),
        "save": median_ms(train_and_save),
        "load": median_ms(
            lambda: run("infer", "--data", image, "--out", image.parent, *checkpoint)
        ),
        "export": median_ms(lambda: run("export", "--out", files.exported)),
    }


def floor(files: Files) -> Times:
    def write(contents: bytes) -> None:
        with files.model.with_name("plain").open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())

    return {
        "open": median_ms(files.model.read_bytes),
        "save": median_ms(partial(write, files.checkpoint.read_bytes())),
        "load": median_ms(files.checkpoint.read_bytes),
        "export": median_ms(partial(write, files.exported.read_bytes())),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with the Java API")
    parser.add_argument("model", type=Path, help="the demo's classifier")
    args = parser.parse_args()

    java = ["java", f"-Djava.library.path={args.build}/lib", "-cp", f"{args.build}/lib/hone.jar"]
    columns: dict[str, Callable[[Files], Times]] = {
        "C": partial(through_program, [args.build / "bin/call_times"]),
        "Java": partial(through_program, [*java, Path(__file__).with_name("CallTimes.java")]),
        "Python": through_python,
        "Command line": partial(through_command_line, args.build / "bin/hone"),
        "Floor": floor,
    }
    print(f"| Model | Call, in ms | {' | '.join(columns)} |\n|{' --- |' * (2 + len(columns))}")
    # Beside the build, as the system's folder may be in memory.
    with tempfile.TemporaryDirectory(dir=args.build) as folder:
        files = Files(*(Path(folder, name) for name in Files._fields))
        for classes in CLASSES:
            session = hone.Session(args.model)
            session.replace_head(classes)
            session.export_onnx(files.model, keep_batch_norm=True)
            size = f"{files.model.stat().st_size / 2**20:.2f} MiB"
            rounds = [[measure(files) for measure in columns.values()] for _ in range(ROUNDS)]
            for call in rounds[0][0]:
                cells = (
                    f"{min(times[call] for times in column):.3g}" if call in column[0] else ""
                    for column in zip(*rounds, strict=True)
                )
                print(f"| {size} | {call} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
