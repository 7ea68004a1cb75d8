"""Train the block classifier, and write its weights into the package.

    python training/train.py FOLDER... [--folds FOLDER]

Each data folder holds `pages/ID.html.gz` (UTF-8) and `gold.json`, which maps an ID to the page's `url` and the `text`
of its main content. It needs numpy, scikit-learn and catboost, which fetchward itself does not.
"""

import argparse
import gzip
import json
import tempfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from catboost import CatBoostClassifier
from labels import label, words
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from fetchward_worker.extract.html.clean.visibility import prune
from fetchward_worker.extract.html.locate import classifier
from fetchward_worker.extract.html.locate.boxes import Box, lay_out
from fetchward_worker.extract.html.locate.features import FADE, PageFeatures, name_tokens
from fetchward_worker.extract.html.locate.forest import Features, Forest
from fetchward_worker.extract.html.locate.landmarks import find_boilerplate
from fetchward_worker.extract.html.locate.rest import Rest
from fetchward_worker.extract.html.metadata import read_metadata
from fetchward_worker.extract.html.tree import parse

FOLDS = 5
INNER_FOLDS = 3
MIN_SITES = 8  # A name that fewer sites use describes those sites, and is left out.
FIRST_TREES, SECOND_TREES, DEPTH = 24, 64, 7


@dataclass(eq=False)
class Page:
    site: str
    features: PageFeatures
    labels: list[bool]
    weights: list[float]
    appearance: Features


def site_of(url: str) -> str:
    """The registered name, near enough: subdomains share their templates."""
    parts = (urlsplit(url).hostname or "").split(".")
    return parts[-3] if len(parts) > 2 and parts[-2] in ("ac", "co", "com", "gov", "org") else parts[-2:][0]


def fold_of(site: str, folds: int = FOLDS) -> int:
    return zlib.crc32(site.encode()) % folds


def read_pages(folder: Path) -> Iterator[Page]:
    golds = json.loads((folder / "gold.json").read_bytes())
    say = 600 / len(golds) ** 0.25  # A small set's pages count for more, so that a large one does not drown it.
    for name, gold in golds.items():
        root = parse(gzip.decompress((folder / "pages" / f"{name}.html.gz").read_bytes()))
        about = read_metadata(root, gold["url"])
        boilerplate = find_boilerplate(root)
        prune(root)
        Rest().take(root, boilerplate)
        if not (found := lay_out(root)) or not found.blocks:
            continue
        features = PageFeatures(found, about)
        texts = [block.text for block in found.blocks]
        labels = label(texts, gold["text"])
        counts = [len(words(text)) for text in texts]
        content = sum(count for count, wanted in zip(counts, labels, strict=True) if wanted)
        if content > 0.4 * len(words(gold["text"])):  # Otherwise the gold is not of this markup.
            # About what a mistake on the block would cost the page's F1.
            weights = [say * min(count + 2, 150) / (content + 150) for count in counts]
            yield Page(site_of(gold["url"]), features, labels, weights, features.appearance())


def name_rows(features: PageFeatures) -> list[dict[str, float]]:
    paths: dict[Box | None, dict[str, float]] = {None: {}}
    for box in features.boxes:
        paths[box] = path = {token: FADE * value for token, value in paths[box.parent].items() if value > 0.03}
        for token in map(bytes.decode, name_tokens(box.label)):
            path[token] = path.get(token, 0) + 1
    return [paths[block] for block in features.blocks]


class Lexicon:
    """Logistic regression on the names of a block's boxes."""

    def __init__(self, pages: list[Page]) -> None:
        rows = [name_rows(page.features) for page in pages]
        vectorizer = DictVectorizer(dtype=np.float32)
        self._matrix = vectorizer.fit_transform(row for page in rows for row in page)
        self._tokens = vectorizer.get_feature_names_out()
        ends = np.cumsum([len(page) for page in rows])
        self._rows = {page: np.arange(end - len(page.labels), end) for page, end in zip(pages, ends, strict=True)}
        self._used = {page: set(self._matrix[self._rows[page]].indices) for page in pages}

    def fit(self, pages: list[Page]) -> dict[str, float]:
        by_site = defaultdict(set)
        for page in pages:
            by_site[page.site] |= self._used[page]
        sites = Counter(token for used in by_site.values() for token in used)
        common = sorted(token for token, count in sites.items() if count >= MIN_SITES)
        matrix = self._matrix[np.concatenate([self._rows[page] for page in pages])][:, common]
        labels, weights = targets(pages)
        model = LogisticRegression(C=0.008, max_iter=60, tol=1e-3).fit(matrix, labels, np.sqrt(weights))
        pairs = zip(self._tokens[common], model.coef_[0], strict=True)
        return {token: round(float(weight), 2) for token, weight in pairs if abs(weight) >= 0.03}


def targets(pages: list[Page]) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate([page.labels for page in pages]), np.concatenate([page.weights for page in pages])


def fit_forest(pages: list[Page], bins: Mapping[Page, dict[str, bytes]], trees: int) -> dict[str, Any]:
    names = list(bins[pages[0]])
    matrix = np.array([np.frombuffer(b"".join(bins[page][name] for page in pages), np.uint8) for name in names]).T
    model = CatBoostClassifier(
        iterations=trees, depth=DEPTH, learning_rate=8 / trees, l2_leaf_reg=100, rsm=0.5, border_count=32,
        leaf_estimation_iterations=1, thread_count=1, verbose=False, allow_writing_files=False,
    )  # fmt: skip
    labels, weights = targets(pages)
    model.fit(matrix, labels, sample_weight=weights)
    with tempfile.NamedTemporaryFile() as file:
        model.save_model(file.name, format="json")
        return pack(json.load(file)["oblivious_trees"], names)


def pack(trees: list[dict[str, Any]], names: list[str]) -> dict[str, Any]:
    """CatBoost's trees, in the form that `Forest` reads."""
    step = max(np.ptp(tree["leaf_values"]) for tree in trees) / 255
    questions: dict[tuple[str, int], int] = {}
    packed = []
    for tree in trees:
        asked = [(names[split["float_feature_index"]], int(split["border"])) for split in reversed(tree["splits"])]
        leaves = bytes(round((value - min(tree["leaf_values"])) / step) for value in tree["leaf_values"])
        packed.append([[questions.setdefault(question, len(questions)) for question in asked], leaves.hex()])
    bias = sum(min(tree["leaf_values"]) for tree in trees)
    return {"step": step, "bias": bias, "questions": list(questions), "trees": packed}


def splits(pages: list[Page]) -> Iterator[tuple[list[Page], list[Page]]]:
    for fold in range(INNER_FOLDS):
        inside = {page for page in pages if fold_of(page.site, INNER_FOLDS) == fold}
        yield [page for page in pages if page not in inside], [page for page in pages if page in inside]


def train(pages: list[Page], names: Lexicon) -> dict[str, Any]:
    """Each stage learns from what the one before it says of sites that it has not seen, as it will in use."""
    bins = {}
    for seen, unseen in splits(pages):
        weights = {name.encode(): weight for name, weight in names.fit(seen).items()}
        bins |= {page: (page.appearance | page.features.naming(weights)).binned(page.features.rings) for page in unseen}
    wider = {}
    for seen, unseen in splits(pages):
        forest = Forest(fit_forest(seen, bins, FIRST_TREES))
        for page in unseen:
            context = page.features.context(forest.predict(bins[page], len(page.labels)))
            wider[page] = bins[page] | context.binned(page.features.rings)
    first, second = fit_forest(pages, bins, FIRST_TREES), fit_forest(pages, wider, SECOND_TREES)
    return {"names": names.fit(pages), "first": first, "second": second}


def save(weights: dict[str, Any], path: Path) -> None:
    lines = (f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}" for key, value in weights.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--folds", type=Path, metavar="FOLDER", help="for cross-validation, write N.json without fold N"
    )
    args = parser.parse_args()
    pages = [page for folder in args.data for page in read_pages(folder)]
    names = Lexicon(pages)
    save(train(pages, names), Path(classifier.__file__).with_name("weights.json"))
    for fold in range(FOLDS) if args.folds else ():
        others = [page for page in pages if fold_of(page.site) != fold]
        save(train(others, names), args.folds / f"{fold}.json")


if __name__ == "__main__":
    main()
