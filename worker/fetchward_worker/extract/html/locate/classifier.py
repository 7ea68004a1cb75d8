"""The probability that each block of a page is content. `training/train.py` makes the weights."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from fetchward_worker.extract.html.locate.features import PageFeatures
from fetchward_worker.extract.html.locate.forest import Forest

LEXICONS = ("names", "openings", "headings")


class Classifier:
    """Two rounds: each block by its own looks, names and words, then again in the light of the guesses around it."""

    def __init__(self, weights: Mapping[str, Any]) -> None:
        self._lexicons = [{word.encode(): weight for word, weight in weights[key].items()} for key in LEXICONS]
        self._first, self._second = Forest(weights["first"]), Forest(weights["second"])

    def judge(self, features: PageFeatures) -> list[float]:
        count = len(features.blocks)
        bins = (features.appearance() | features.wording(*self._lexicons)).binned(features.groups.rings)
        bins |= features.context(self._first.predict(bins, count)).binned(features.groups.rings)
        return self._second.predict(bins, count)


@cache
def trained() -> Classifier:
    return Classifier(json.loads(Path(__file__).with_name("weights.json").read_bytes()))
