#!/usr/bin/env python3
"""Runs a Flower server and three devices on this machine, with Flower's telemetry off.

Fails unless the federated model beats each device that trains alone for as many epochs.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

import task

APP = Path(__file__).resolve().parent
HOST = "127.0.0.1"
PATIENCE_SECONDS = 900


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for_port(port: int) -> None:
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.1)
    sys.exit("The Flower server did not start.")


def settings(**values: object) -> str:
    """As Flower's --node-config and --run-config take them."""
    return " ".join(
        f"{key}={json.dumps(value, default=str, ensure_ascii=False)}"
        for key, value in values.items()
    )


@contextmanager
def serving(log: Path, program: str, port: int, *arguments: str) -> Iterator[None]:
    command = [program, "--insecure", "--host", HOST, "--port", str(port), *arguments]
    with log.open("a") as output, subprocess.Popen(command, stdout=output, stderr=output) as child:
        try:
            yield
        finally:
            child.terminate()


def federate(model: Path, dataset: Path, rounds: int, home: Path) -> task.Weights:
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ.update(
        FLWR_HOME=str(home),
        FLWR_TELEMETRY_ENABLED="0",
        FLWR_DISABLE_UPDATE_CHECK="1",
        FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION="1",
    )
    port = free_port()
    address = f"{HOST}:{port}"
    (home / "config.toml").write_text(
        f'[superlink]\ndefault = "here"\n[superlink.here]\naddress = "{address}"\ninsecure = true\n'
    )
    log, result = home / "flower.log", home / "weights.npy"

    with ExitStack() as processes:
        processes.enter_context(serving(log, "flower-superlink", port))
        wait_for_port(port)
        for device in range(len(task.SHARDS)):
            config = settings(device=device, model=model, dataset=dataset)
            arguments = ["--superlink", address, "--node-config", config]
            processes.enter_context(serving(log, "flower-supernode", free_port(), *arguments))
        config = settings(model=model, rounds=rounds, result=result)
        command = ["flwr", "run", str(APP), "here", "--stream", "--run-config", config]
        subprocess.run(command, check=True, timeout=PATIENCE_SECONDS)
    if not result.exists():
        sys.exit(f"{log.read_text()}\nThe run gave no weights.")
    return np.load(result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="the folder of Fashion-MNIST's four .gz files")
    parser.add_argument("--rounds", type=int, default=4)
    args = parser.parse_args()
    model, dataset = APP.parent / "new_camera/classifier.onnx", args.dataset.resolve()

    test = task.read_split(dataset, "t10k")
    with tempfile.TemporaryDirectory() as home:
        together = task.accuracy(model, federate(model, dataset, args.rounds, Path(home)), test)

    alone = []
    for device in range(len(task.SHARDS)):
        photos, weights = task.read_shard(dataset, device), task.fresh_weights(model)
        for round_number in range(1, args.rounds + 1):
            weights = task.train(model, weights, photos, round_number)
        alone.append(task.accuracy(model, weights, test))
        print(f"Device {device} alone, {len(photos.labels):4} photos  {alone[-1]:6.1%} right")
    print(f"Federated                    {together:6.1%} right")
    if together <= max(alone):
        sys.exit("The federated model is no better than a device alone.")


if __name__ == "__main__":
    main()
