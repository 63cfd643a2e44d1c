#!/usr/bin/env python3
"""Trains the demo's classifier in PyTorch, and exports it as an app would ship it.

The data is Fashion-MNIST (Han Xiao, Kashif Rasul and Roland Vollgraf, Zalando Research; MIT
licence), as Debian's dataset-fashion-mnist installs it. The model takes pixels from 0 to 1.
"""

import argparse
import gzip
from pathlib import Path

import torch
from torch import nn

BATCH = 64
SIDE = 28


def read_idx(path: Path, header_bytes: int) -> torch.Tensor:
    contents = bytearray(gzip.decompress(path.read_bytes()))
    return torch.frombuffer(contents, dtype=torch.uint8, offset=header_bytes)


def read_split(folder: Path, split: str) -> tuple[torch.Tensor, torch.Tensor]:
    pixels = read_idx(folder / f"{split}-images-idx3-ubyte.gz", header_bytes=16)
    labels = read_idx(folder / f"{split}-labels-idx1-ubyte.gz", header_bytes=8)
    return pixels.view(-1, 1, SIDE, SIDE) / 255, labels.long()


def block(channels_in: int, channels_out: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(channels_in, channels_out, 3, padding=1, bias=False),
        nn.BatchNorm2d(channels_out),
        nn.ReLU(),
        nn.MaxPool2d(2),
    )


def classifier() -> nn.Module:
    model = nn.Sequential()
    model.add_module("features", nn.Sequential(block(1, 16), block(16, 32), block(32, 64)))
    model.add_module("flatten", nn.Flatten())
    model.add_module("head", nn.Linear(64 * 3 * 3, 10))
    return model


def train_one_epoch(model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    batches = torch.randperm(len(images)).chunk(len(images) // BATCH)
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=len(batches))
    for batch in batches:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()


def accuracy(model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> float:
    with torch.no_grad():
        guesses = torch.cat([model(batch).argmax(1) for batch in images.split(BATCH)])
    return (guesses == labels).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="the folder of Fashion-MNIST's four .gz files")
    parser.add_argument("out", type=Path, help="the ONNX file to write")
    args = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = classifier()
    train_one_epoch(model, *read_split(args.dataset, "train"))
    model.eval()
    print(f"test accuracy: {accuracy(model, *read_split(args.dataset, 't10k')):.1%}")

    # Constant folding would merge batch norm into the convolutions, and it helps fine-tuning.
    torch.onnx.export(
        model,
        (torch.zeros(1, 1, SIDE, SIDE),),
        args.out,
        input_names=["image"],
        output_names=["logits"],
        opset_version=17,
        dynamo=False,
        do_constant_folding=False,
    )


if __name__ == "__main__":
    main()
