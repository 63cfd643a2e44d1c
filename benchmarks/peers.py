"""Times hone's peers at their fastest settings. Each figure needs a process of its own."""

import ctypes
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnxruntime
import torch
from torch import Tensor, nn
from workloads import Workload, find_workload


@dataclass(frozen=True)
class Figure:
    milliseconds: float  # the median of the calls
    mebibytes: float


def speed_up_pytorch(threads: int) -> None:
    # glibc would hand large tensors back to the OS in every step, at up to 40% of PyTorch's time.
    trim_threshold, most_mappings = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(most_mappings, 0)
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)


def pytorch_step(
    model: nn.Module,
    optimizer_name: str,
    batch: tuple[Tensor, Tensor],
    loss_of: Callable[[Tensor, Tensor], Tensor] = nn.functional.cross_entropy,
    clip_norm: float | None = None,
) -> Callable[[], object]:
    """As in hone, the batch starts on the host in every step."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    device = trained[0].device
    inputs, labels = batch
    if optimizer_name == "adam":
        optimizer = torch.optim.Adam(trained, 1e-3, fused=True)
    else:
        optimizer = torch.optim.SGD(trained, 1e-3, momentum=0.9, fused=True)

    def step() -> float:
        optimizer.zero_grad()
        loss = loss_of(model(inputs.to(device)), labels.to(device))
        loss.backward()
        if clip_norm:
            nn.utils.clip_grad_norm_(trained, clip_norm, foreach=True)
        optimizer.step()
        return loss.item()

    return step


def workload_step(workload: Workload, device: str = "cpu") -> Callable[[], object]:
    model = workload.model()
    inputs = workload.inputs(workload.shape[0])
    if inputs.dim() == 4:
        model = model.to(memory_format=torch.channels_last)
        inputs = inputs.contiguous(memory_format=torch.channels_last)
    with torch.no_grad():
        labels = torch.randn_like(model(inputs)).argmax(1)
    return pytorch_step(model.to(device), workload.optimizer, (inputs, labels))


def onnx_runtime_session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def onnx_runtime_call(model: Path, threads: int) -> Callable[[], object]:
    session = onnx_runtime_session(model, threads)
    feed = {port.name: torch.randn(port.shape).numpy() for port in session.get_inputs()}
    return lambda: session.run(None, feed)


def resident_mebibytes(field: str) -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024


def median_milliseconds(call: Callable[[], object], seconds: float) -> float:
    for _ in range(3):
        call()
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def time_peer(name: str, model: Path, mode: str, threads: int, seconds: float) -> Figure:
    """Its memory is the process's growth from after the imports."""
    speed_up_pytorch(threads)
    torch.optim.SGD([torch.zeros(1, requires_grad=True)])  # the first one imports more
    before = resident_mebibytes("VmRSS")

    call = (
        workload_step(find_workload(name)) if mode == "train" else onnx_runtime_call(model, threads)
    )
    return Figure(median_milliseconds(call, seconds), resident_mebibytes("VmHWM") - before)
