"""Runs the targets under Atheris, which is guided by coverage. Each gets a process, since libFuzzer never returns."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fetchward", "fetchward_policy", "fetchward_worker"]):
    from targets import TARGETS

LIMITS = ["-max_len=8192", "-timeout=10", "-rss_limit_mb=1500"]


def fuzz(name: str, seconds: str, folder: Path) -> None:
    check, seeds = TARGETS[name]
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    words = {word for seed in seeds for word in re.findall(rb"\W?[\w:.-]{2,30}\W?", seed)}
    (folder / "words").write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in words))
    flags = [f"-max_total_time={seconds}", f"-dict={folder / 'words'}", f"-artifact_prefix={name}-", *LIMITS]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], check)
    atheris.Fuzz()


def main(words: list[str]) -> int:
    seconds = words.pop(0) if words and words[0].isdigit() else "30"
    if set(words) - TARGETS.keys():
        sys.exit(f"the targets are {', '.join(TARGETS)}")
    failures = 0
    for name in words or TARGETS:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, __file__, "--one", name, seconds, folder]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        failures += bool(done.returncode)
        runs = re.search(r"Done \d+ runs", done.stderr)
        print(f"{name}: {runs[0].lower()}" if runs else f"{name}: FAILED\n{done.stdout[-3000:]}{done.stderr[-1500:]}")
    return 1 if failures else 0


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        fuzz(sys.argv[2], sys.argv[3], Path(sys.argv[4]))
    sys.exit(main(sys.argv[1:]))
