"""Times each operator family, loss and fine-tuning strategy at a small batch and at ten times that.

hone runs through its Python package, in turn with PyTorch and ONNX Runtime in this process.
"""

import argparse
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from peers import median_milliseconds, onnx_runtime_session, pytorch_step, speed_up_pytorch
from probes import PROBES
from recipes import LOSSES, STRATEGIES, Recipe
from torch import Tensor

import hone

Call = Callable[[], object]

FEATURES = {name: Recipe(workload) for name, workload in PROBES.items()} | LOSSES | STRATEGIES


def race(ours: Call, peers: list[Call], args: argparse.Namespace) -> str:
    """The cells for hone's time, and for its speed-up over the fastest peer."""
    rounds = []
    for _ in range(args.rounds):
        time.sleep(0.25)  # until the peers' threads have stopped spinning
        rounds.append([median_milliseconds(call, args.seconds) for call in (ours, *peers)])
    mine, *theirs = map(statistics.median, zip(*rounds, strict=True))
    return f"{mine:.3g} | {min(theirs) / mine:.2f}x"


def open_session(recipe: Recipe, model: Path, threads: int) -> hone.Session:
    optimizer = hone.Adam() if recipe.workload.optimizer == "adam" else hone.Sgd(momentum=0.9)
    options = hone.Options(optimizer=optimizer, threads=threads, **recipe.options)
    session = hone.Session(model, options)
    if recipe.lora_rank:
        session.add_lora(rank=recipe.lora_rank)
    return session


def train_in_pytorch(recipe: Recipe, inputs: Tensor, labels: Tensor, order: object) -> Call:
    model = recipe.workload.model()
    if recipe.thaw:
        recipe.thaw(model.eval().requires_grad_(False))
    batch = inputs.contiguous(memory_format=order), labels
    clip_norm = recipe.options.get("clip_norm")
    return pytorch_step(
        model.to(memory_format=order), recipe.workload.optimizer, batch, recipe.loss, clip_norm
    )


def time_training(recipe: Recipe, model: Path, factor: int, args: argparse.Namespace) -> str:
    session = open_session(recipe, model, args.threads)
    inputs = recipe.workload.inputs(factor * recipe.workload.shape[0])
    labels = recipe.labels_like(torch.from_numpy(session.infer(inputs.numpy())[0]))
    orders = [torch.contiguous_format] + [torch.channels_last] * (inputs.dim() == 4)
    peers = [train_in_pytorch(recipe, inputs, labels, order) for order in orders]
    x, y = inputs.numpy(), labels.numpy()
    return race(lambda: session.train_step(x, y), peers, args)


def time_inference(recipe: Recipe, model: Path, args: argparse.Namespace) -> str:
    session = open_session(recipe, model, args.threads)
    peer = onnx_runtime_session(model, args.threads)
    feed = {peer.get_inputs()[0].name: recipe.workload.inputs(1).numpy()}
    return race(lambda: session.infer(feed), [lambda: peer.run(None, feed)], args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="picks features by name")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.1, help="for each side of each round")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    speed_up_pytorch(args.threads)
    print("| Feature | Step, ms | Speed-up | Tenfold, ms | Speed-up | Inference, ms | Speed-up |")
    print("| --- |" + " ---: |" * 6)
    for name, recipe in FEATURES.items():
        if not re.search(args.pattern, name):
            continue
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "model.onnx"
            recipe.workload.export(model)
            cells = [time_training(recipe, model, factor, args) for factor in (1, 10)]
            cells.append(time_inference(recipe, model, args) if name in PROBES else " | ")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
