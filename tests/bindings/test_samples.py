"""The code in README.md and docs/: all is compiled, and what uses hone from Python is run."""

import re
import shutil
import subprocess
import sys


def samples(root, language):
    """Yields each block's page, first line and text."""
    for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]:
        text = page.read_text()
        for block in re.finditer(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            yield page, text.count("\n", 0, block.start(1)) + 1, block[1]


def check_syntax(root, command, source):
    assert source
    flags = ["-fsyntax-only", f"-I{root}/include", f"-I{root}/tests/bindings", "-"]
    subprocess.run([*command, *flags], input=source, text=True, check=True)


def test_c(root):
    source = "".join(f'#line {line} "{page}"\n{code}' for page, line, code in samples(root, "c"))
    check_syntax(root, ["cc", "-xc", "-std=c99", "-Wall", "-Werror"], source)


def test_cpp(root):
    source = ""
    for number, (page, line, code) in enumerate(samples(root, "cpp")):
        is_function = re.search(r"^void \w+\(", code, re.MULTILINE)
        scope = f"namespace sample_{number}" if is_function else f"void sample_{number}()"
        source += f'{scope} {{\n#line {line} "{page}"\n{code}}}\n'
    check_syntax(root, ["c++", "-xc++", "-std=c++20", "-include", "given.h"], source)


def test_java(root, tmp_path):
    [(_, _, code)] = samples(root, "java")
    (tmp_path / "Sample.java").write_text(code)
    jar = root / "build/release/lib/hone.jar"
    subprocess.run(["javac", "-cp", jar, "Sample.java"], cwd=tmp_path, check=True)


def test_python(root, model, tmp_path):
    script = ""
    for page, _, code in samples(root, "python"):
        compile(code, page, "exec")
        if "import hone" in code:  # the others export a model from PyTorch
            script += code
    shutil.copy(model, tmp_path)
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "tuned.onnx").exists()
