"""Models the NEON kernels' inner loops with llvm-mca, and prints their cycles as a Markdown table.

This is a model of each core's pipeline with all data in L1, not a measurement. It needs
llvm-mca-19, Clang and aarch64-linux-gnu-g++.
"""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
FLAGS = [
    "-std=c++20",
    "-O3",
    "-DNDEBUG",
    "-DHWY_COMPILE_ONLY_STATIC",
    "-DTOOLCHAIN_MISS_SYS_AUXV_H",
]
COMPILERS = {
    "Clang": ["clang++", "--target=aarch64-linux-gnu"],
    "GCC": ["aarch64-linux-gnu-g++", "-fno-schedule-insns"],
}
CORES = ["cortex-a55", "neoverse-n1", "neoverse-v2"]  # the last two are like A76 and X3
LOOPS = {
    "product": ("gemm.cc", "multiply_tile<false, 6, 4>"),
    "transposed product": ("gemm.cc", "multiply_tile<true, 6, 4>"),
    "depthwise 3x3": ("stencil.cc", "correlate_strip<8, 1, 3>"),
    "depthwise filter gradient": ("stencil.cc", "correlate_taps<9>"),
}


def output_of(command: list[str], text: str = "") -> str:
    return subprocess.check_output(command, input=text, text=True, cwd=ROOT)


def assembly(compiler: list[str], source: str) -> str:
    places = ["-I.", "-idirafter", "/usr/include", f"kernels/simd/{source}"]
    return output_of(["c++filt"], output_of([*compiler, *FLAGS, *places, "-S", "-o", "-"]))


def inner_loop(listing: str, function: str) -> list[str]:
    """The instructions from a label to the branch back to it, where most multiplications are."""
    start = re.search(rf"^void .*::{re.escape(function)}\(.*:", listing, re.MULTILINE)
    if start is None:
        raise LookupError(f"{function} is not among the compiled functions")
    body = listing[start.end() :].split(".cfi_endproc")[0]
    loops = re.finditer(
        r"^(\.L\w+):[^\n]*\n((?:(?!\.L)[^\n]*\n)*?)\s+b\.?\w\w\s+\1$", body, re.MULTILINE
    )
    lines = max((loop[2] for loop in loops), key=lambda text: text.count("fmla")).splitlines()
    return [line for line in lines if re.match(r"\s+[a-z]", line)]


def cycles(loop: list[str], core: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", "-iterations=100"]
    report = output_of(command, "\n".join(loop))
    return int(report.split("Total Cycles:")[1].split()[0]) / 100


def main() -> None:
    print("| Loop | Compiler | `fmla` | By lane | Spills |", " | ".join(CORES), "|")
    print("| --- | --- |" + " ---: |" * (3 + len(CORES)))
    for compiler, command in COMPILERS.items():
        listings = {source: assembly(command, source) for source in {s for s, _ in LOOPS.values()}}
        for name, (source, function) in LOOPS.items():
            loop = inner_loop(listings[source], function)
            products = [line for line in loop if "fmla" in line]
            counts = [
                len(products),
                sum(".s[" in line for line in products),
                sum("[sp" in line for line in loop),
            ]
            times = [f"{cycles(loop, core):.1f}" for core in CORES]
            print(f"| {name} | {compiler} |", " | ".join(map(str, counts + times)), "|")


if __name__ == "__main__":
    main()
