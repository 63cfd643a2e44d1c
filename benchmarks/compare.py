"""Times hone and its fastest peer in turn, and prints a Markdown table. Needs Linux.

Training is set against PyTorch, and inference at batch 1 against ONNX Runtime.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import matplotlib.pyplot as plt
from peers import Figure, time_peer
from workloads import WORKLOADS, find_workload

PEERS = {"train": "PyTorch", "infer": "ONNX Runtime"}


@dataclass(frozen=True)
class Round:
    ours: Figure
    peer: Figure

    def speedup(self) -> float:
        return self.peer.milliseconds / self.ours.milliseconds


def time_hone(name: str, model: Path, args: argparse.Namespace) -> Figure:
    """Its memory is the whole process's."""
    workload = find_workload(name)
    flags = ["--mode", args.mode, "--threads", args.threads, "--seconds", args.seconds]
    if args.mode == "train":
        flags += ["--batch", workload.shape[0], "--optimizer", workload.optimizer]
        flags += ["--momentum", 0.9] if workload.optimizer == "sgd" else []
    peak = model.with_suffix(".peak")
    command = ["time", "-f", "%M", "-o", peak, args.hone, "bench", model, "--json", *flags]
    events = subprocess.check_output(list(map(str, command))).splitlines()
    return Figure(json.loads(events[-1])["median_ms"], int(peak.read_text()) / 1024)


def median_round(name: str, args: argparse.Namespace) -> Round:
    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        find_workload(name).export(model)
        for _ in range(args.rounds):
            ours = time_hone(name, model, args)
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                peer = process.submit(time_peer, name, model, args.mode, args.threads, args.seconds)
            rounds.append(Round(ours, peer.result()))
    return sorted(rounds, key=Round.speedup)[len(rounds) // 2]


def draw_chart(results: dict[str, Round], peer: str, path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "hone"})
    figure, axes = plt.subplots(figsize=(7, 0.9 + 0.3 * len(results)), layout="constrained")
    bars = axes.barh(list(results), [result.speedup() for result in results.values()])
    axes.bar_label(bars, fmt="%.2fx", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.invert_yaxis()
    axes.set_xlabel(f"hone's speed, as a multiple of {peer}'s")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads",
        nargs="*",
        default=list(WORKLOADS),
        help="names, or MODEL:BATCH:SIDE from torchvision",
    )
    parser.add_argument("--mode", choices=PEERS, default="train")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=1, help="for each side of each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="an SVG file to draw")
    parser.add_argument("--hone", default=Path(__file__).parents[1] / "build/release/bin/hone")
    args = parser.parse_args()

    peer = PEERS[args.mode]
    print(f"| Model | hone, ms | {peer}, ms | Speed-up | hone, MiB | {peer}, MiB | Share |")
    print("| --- |" + " ---: |" * 6)
    results = {}
    for name in args.workloads:
        result = results[name] = median_round(name, args)
        ours, theirs = result.ours, result.peer
        print(
            f"| `{name}` | {ours.milliseconds:.3g} | {theirs.milliseconds:.3g} "
            f"| {result.speedup():.2f}x | {ours.mebibytes:.0f} | {theirs.mebibytes:.0f} "
            f"| {ours.mebibytes / theirs.mebibytes:.2f} |",
            flush=True,
        )
    mean = statistics.geometric_mean(result.speedup() for result in results.values())
    print(f"\nThe geometric mean of the speed-ups is {mean:.2f}x.")
    if args.chart:
        draw_chart(results, peer, args.chart)


if __name__ == "__main__":
    main()
