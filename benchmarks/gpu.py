"""Checks and times the Vulkan backend on a real GPU, against PyTorch's CUDA in float32.

Run `./run test` first, which builds hone and runs the kernel table on the GPU. This then holds each
workload to the reference backend, and times its training step at its own batch and at 64. It fails
unless the speed-ups at their own batches have a geometric mean of 2, with none below 0.7.
"""

import argparse
import dataclasses
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from peers import median_milliseconds, workload_step
from workloads import WORKLOADS, Workload, find_workload

LARGE_BATCH = 64
LEAST_MEAN, LEAST_EACH = 2.0, 0.7


def hone(args: argparse.Namespace, *words: object) -> dict[str, dict[str, float]]:
    """The last event of each kind."""
    command = [args.hone, *words, "--backend", "vulkan", "--device", args.device, "--json"]
    events = map(json.loads, subprocess.check_output(list(map(str, command))).splitlines())
    return {event["event"]: event for event in events}


def speedup(name: str, workload: Workload, model: Path, args: argparse.Namespace) -> float:
    flags = ["--batch", workload.shape[0], "--optimizer", workload.optimizer]
    flags += ["--momentum", 0.9] if workload.optimizer == "sgd" else []
    events = hone(args, "bench", model, "--seconds", args.seconds, "--profile", *flags)
    ours = events["bench"]["median_ms"]
    theirs = median_milliseconds(workload_step(workload, args.peer_device), args.seconds)
    torch.cuda.empty_cache()
    print(
        f"| `{name}` | {workload.shape[0]} | {events['traffic']['dispatches']} | {ours:.3g} "
        f"| {theirs:.3g} | {theirs / ours:.2f}x |",
        flush=True,
    )
    return theirs / ours


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--device", type=int, default=0, help="among hone's Vulkan devices")
    parser.add_argument("--peer-device", default="cuda", help="PyTorch's name for that GPU")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--hone", default=Path(__file__).parents[1] / "build/release/bin/hone")
    args = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    subprocess.check_call([args.hone, "devices"])

    print("\n| Model | Batch | Dispatches | hone, ms | PyTorch, ms | Speed-up |")
    print("| --- |" + " ---: |" * 5)
    speedups = []
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        for name in args.workloads:
            workload = find_workload(name)
            workload.export(model)
            hone(args, "verify", model)
            speedups.append(speedup(name, workload, model, args))
            large = dataclasses.replace(workload, shape=(LARGE_BATCH, *workload.shape[1:]))
            speedup(name, large, model, args)
    mean = statistics.geometric_mean(speedups)
    print(f"\nThe geometric mean is {mean:.2f}x, and the least {min(speedups):.2f}x.")
    return int(mean < LEAST_MEAN or min(speedups) < LEAST_EACH)


if __name__ == "__main__":
    sys.exit(main())
