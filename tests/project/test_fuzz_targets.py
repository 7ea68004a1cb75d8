"""The fuzzers' checks hold on their own seeds, so that they keep up with the code."""

import runpy
from pathlib import Path

TARGETS = Path(__file__).parents[2] / "fuzz/targets.py"


def test_each_target_takes_its_seeds():
    targets = runpy.run_path(str(TARGETS))["TARGETS"]
    assert len(targets) == 8
    for check, seeds in targets.values():
        for seed in seeds:
            check(seed)
