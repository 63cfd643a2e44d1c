"""Shows how the time to load, plan and save a model grows with its number of operators.

Runs the command line on graphs of several shapes, at one size and at ten times that, and prints the
CPU seconds of the larger and the ratio of the two. The tensors are tiny, so the kernels hardly
count. A step that is linear gives about 10, and one that is quadratic nears 100.
"""

import argparse
import json
import resource
import struct
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

BATCH, CHANNELS, SIDE, CLASSES = 2, 16, 4, 3
IMAGE = (BATCH, CHANNELS, SIDE, SIDE)
EPSILON = 1.0  # of batch norm; with the usual one, gradients overflow in thousands of layers


class Net:
    """Each call returns the name of the value that it defines."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.outputs: list[str] = []
        self.random = np.random.default_rng(0)

    def op(self, kind: str, *inputs: str, **attributes: object) -> str:
        name = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def weight(self, *shape: int, kind: str = "weight", mean: float = 0) -> str:
        values = self.random.normal(mean, 0.01, shape).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, f"{len(self.weights)}.{kind}"))
        return self.weights[-1].name

    def integers(self, *values: int) -> str:
        return self.op("Constant", value_ints=values)

    def conv(self, x: str, inputs: int = CHANNELS) -> str:
        return self.op("Conv", x, self.weight(CHANNELS, inputs, 1, 1))

    def norm(self, x: str) -> str:
        kinds = {"scale": 1, "bias": 0, "mean": 0, "variance": 1}
        state = (self.weight(CHANNELS, kind=kind, mean=mean) for kind, mean in kinds.items())
        return self.op("BatchNormalization", x, *state, epsilon=EPSILON)

    def dense(self, x: str, outputs: int = CHANNELS) -> str:
        product = self.op("MatMul", x, self.weight(CHANNELS, outputs))
        return self.op("Add", product, self.weight(outputs, kind="bias"))

    def save(self, features: str, path: Path) -> None:
        pooled = self.op("Flatten", self.op("GlobalAveragePool", features))
        names = [self.dense(pooled, CLASSES), *self.outputs]
        graph = helper.make_graph(
            self.nodes,
            "net",
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ("N", *IMAGE[1:]))],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names],
            self.weights,
        )
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def chain(net: Net, x: str, size: int) -> str:
    while len(net.nodes) < size:
        x = net.op("Relu", net.norm(net.conv(x)))
    return x


def residual(net: Net, x: str, size: int) -> str:
    while len(net.nodes) < size:
        branch = net.norm(net.conv(net.op("Relu", net.norm(net.conv(x)))))
        x = net.op("Relu", net.op("Add", x, branch))
    return x


def fan_into_concat(net: Net, x: str, size: int) -> str:
    x = net.conv(x)
    parts = [net.op("Relu", net.conv(x)) for _ in range(size // 2)]
    return net.conv(net.op("Concat", *parts, axis=1), CHANNELS * len(parts))


def slices_into_sum(net: Net, x: str, size: int) -> str:
    x = net.op("Concat", net.conv(x), net.conv(x), axis=1)
    bounds = [(net.integers(i), net.integers(i + CHANNELS)) for i in range(CHANNELS)]
    axis = net.integers(1)
    parts = [net.conv(net.op("Slice", x, *bounds[i % CHANNELS], axis)) for i in range(size // 2)]
    return net.op("Sum", *parts)


def transformer(net: Net, x: str, size: int) -> str:
    def norm(x: str) -> str:
        return net.op("LayerNormalization", x, net.weight(CHANNELS, kind="scale", mean=1))

    def heads(x: str, *order: int) -> str:
        batch = net.op("Shape", x, end=1)
        shape = net.op("Concat", batch, net.integers(-1, 2, CHANNELS // 2), axis=0)
        return net.op("Transpose", net.op("Reshape", net.dense(x), shape), perm=order)

    x = net.op("Reshape", x, net.integers(0, -1, CHANNELS))
    while len(net.nodes) < size:
        y = norm(x)
        scores = net.op("Softmax", net.op("MatMul", heads(y, 0, 2, 1, 3), heads(y, 0, 2, 3, 1)))
        y = net.op("Transpose", net.op("MatMul", scores, heads(y, 0, 2, 1, 3)), perm=(0, 2, 1, 3))
        x = net.op("Add", x, net.dense(net.op("Reshape", y, net.op("Shape", x))))
        x = net.op("Add", x, net.dense(net.op("Relu", net.dense(norm(x)))))
    return net.op("Reshape", x, net.integers(0, *IMAGE[1:]))


def constants(net: Net, x: str, size: int) -> str:
    shared = net.weight(CHANNELS, 1, 1, kind="bias")
    while len(net.nodes) < size:
        net.weight(CHANNELS, CHANNELS, 1, 1)
        spelled = net.op("Identity", net.op("Constant", value=net.weights.pop()))
        x = net.op("Add", net.op("Identity", net.op("Conv", x, spelled)), shared)
    return x


def dense_blocks(net: Net, x: str, size: int) -> str:
    while len(net.nodes) < size:
        parts = [x]
        for _ in range(12):
            joined = net.op("Concat", *parts, axis=1)
            parts.append(net.op("Relu", net.norm(net.conv(joined, CHANNELS * len(parts)))))
        x = parts[-1]
    return x


def many_outputs(net: Net, x: str, size: int) -> str:
    while len(net.nodes) < size:
        x = net.op("Relu", net.conv(x))
        net.outputs.append(x)
    return x


def message(*fields: tuple[int, str | bytes | int | float]) -> bytes:
    """Protobuf, for field numbers below 16, and integers and lengths below 16,384."""

    def varint(value: int) -> bytes:
        return bytes([value & 0x7F | 0x80, value >> 7])

    encoded = bytearray()
    for number, value in fields:
        if isinstance(value, int):
            encoded += bytes([number << 3]) + varint(value)
        elif isinstance(value, float):
            encoded += struct.pack("<Bf", number << 3 | 5, value)
        else:
            payload = value.encode() if isinstance(value, str) else value
            encoded += bytes([number << 3 | 2]) + varint(len(payload)) + payload
    return bytes(encoded)


def save_caffe2(size: int, predict_net: Path, init_net: Path) -> None:
    """The chain again, with one blob that is written in place."""
    fills: list[tuple[int, bytes]] = []
    operators: list[tuple[int, bytes]] = []

    def layer(kind: str, x: str, shapes: list[list[int]], *arguments: tuple[int, bytes]) -> None:
        weights = [f"{len(fills) + i}.weight" for i in range(len(shapes))]
        for name, shape in zip(weights, shapes, strict=True):
            value = message((1, "value"), (2, 0.05))
            extents = message((1, "shape"), *((6, extent) for extent in shape))
            fills.append((2, message((2, name), (4, "ConstantFill"), (5, extents), (5, value))))
        inputs = [(1, name) for name in [x, *weights]]
        operators.append((2, message(*inputs, (2, "y"), (4, kind), *arguments)))

    while len(operators) < size:
        kernel = (5, message((1, "kernel"), (3, 1)))
        layer("Conv", "y" if operators else "x", [[CHANNELS, CHANNELS, 1, 1]], kernel)
        layer("SpatialBN", "y", [[CHANNELS]] * 4, (5, message((1, "epsilon"), (2, EPSILON))))
        layer("Relu", "y", [])
    layer("FC", "y", [[CLASSES, CHANNELS * SIDE * SIDE], [CLASSES]])
    predict_net.write_bytes(message(*operators))
    init_net.write_bytes(message(*fills))


SHAPES: dict[str, Callable[[Net, str, int], str]] = {
    shape.__name__: shape
    for shape in (
        chain,
        residual,
        fan_into_concat,
        slices_into_sum,
        transformer,
        constants,
        dense_blocks,
        many_outputs,
    )
}


def save_model(shape: str, size: int, folder: Path) -> list[str]:
    """Returns the words that name it on the command line."""
    if shape == "caffe2":
        save_caffe2(size, folder / "predict.pb", folder / "init.pb")
        return ["predict.pb", "--init-net", "init.pb", "--input-shape", "x".join(map(str, IMAGE))]
    net = Net()
    net.save(SHAPES[shape](net, "x", size), folder / "model.onnx")
    return ["model.onnx"]


def measure(hone: Path, shape: str, size: int, runs: int, folder: Path) -> dict[str, float]:
    """By task, the least CPU seconds of some runs."""
    model = save_model(shape, size, folder)
    np.save(folder / "x.npy", np.random.default_rng(0).normal(size=IMAGE).astype(np.float32))
    np.save(folder / "y.npy", np.arange(BATCH))

    def run(line: str) -> subprocess.CompletedProcess[str]:
        verb, *options = line.split()
        words = [str(hone), verb, *model, *options, "--threads", "1", "--json"]
        return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)

    def seconds(line: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result = run(line)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if result.returncode != 0 and "The least budget" not in result.stderr:
            raise RuntimeError(f"{shape}, {line}: {result.stderr}")
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    events = map(json.loads, run(f"inspect --batch {BATCH}").stdout.splitlines())
    memory = next(event for event in events if event["event"] == "memory")
    budget = (memory["total_bytes"] - memory["activation_bytes"] // 4) / 2**20
    step = f"train --data x.npy --labels y.npy --batch {BATCH} --steps 1"
    (folder / "state").unlink(missing_ok=True)
    run(f"{step} --checkpoint state")
    tasks = {
        "inspect": f"inspect --batch {BATCH}",
        "infer": "infer --data x.npy --out results",
        "train": step,
        "resume": f"{step} --checkpoint state --resume",
        "export": "export --checkpoint state --out tuned.onnx",
        "freeze": f"{step} --freeze *1*",
        "LoRA": f"{step} --lora 2",
        "budget": f"{step} --memory-budget {budget}",
        "least budget": f"{step} --memory-budget 0.001",
    }
    return {task: min(seconds(line) for _ in range(runs)) for task, line in tasks.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=[*SHAPES, "caffe2"])
    parser.add_argument("--operators", type=int, default=1000, help="in the smaller graphs")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--hone", type=Path, default=Path(__file__).parents[1] / "build/release/bin/hone"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for shape in args.shapes:
            small, large = (
                measure(args.hone.absolute(), shape, size, args.runs, Path(folder))
                for size in (args.operators, 10 * args.operators)
            )
            if shape == args.shapes[0]:
                print(f"| Graph | {' | '.join(large)} |\n| --- |" + " ---: |" * len(large))
            cells = (f"{large[task]:.2f} s, {large[task] / small[task]:.0f}x" for task in large)
            print(f"| `{shape}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
