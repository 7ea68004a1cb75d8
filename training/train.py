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
from collections.abc import Callable, Iterator, Mapping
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
from fetchward_worker.extract.html.locate.features import FADE, PageFeatures
from fetchward_worker.extract.html.locate.forest import Features, Forest
from fetchward_worker.extract.html.locate.landmarks import find_boilerplate
from fetchward_worker.extract.html.locate.rest import Rest
from fetchward_worker.extract.html.locate.traits import tokens
from fetchward_worker.extract.html.metadata import read_metadata
from fetchward_worker.extract.html.tree import parse

FOLDS = 5
INNER_FOLDS = 3
MIN_SITES = 8  # A word that fewer sites use describes those sites, and is left out.
FIRST_TREES, SECOND_TREES, DEPTH = 32, 80, 7
PARAGRAPH, LOST_PARAGRAPH = 30, 0.05  # Its words, and what losing one costs beside a page's F1.
LONGEST = 150  # Words. A longer block counts for no more.
LIGHT = 1.5  # Blocks that weigh less than this are sampled, which makes training three times as fast.


@dataclass(eq=False)
class Page:
    site: str
    features: PageFeatures
    labels: np.ndarray
    weights: np.ndarray
    appearance: Features


def site_of(url: str) -> str:
    """The registered name, near enough: subdomains share their templates."""
    parts = (urlsplit(url).hostname or "").split(".")
    return parts[-3] if len(parts) > 2 and parts[-2] in ("ac", "co", "com", "gov", "org") else parts[-2:][0]


def fold_of(site: str, folds: int = FOLDS) -> int:
    return zlib.crc32(site.encode()) % folds


def read_pages(folder: Path) -> Iterator[Page]:
    golds = json.loads((folder / "gold.json").read_bytes())
    say = 3600 / len(golds) ** 0.5  # A small set's pages count for more, so that a large one does not drown it.
    for name, gold in golds.items():
        root = parse(gzip.decompress((folder / "pages" / f"{name}.html.gz").read_bytes()))
        about = read_metadata(root, gold["url"])
        boilerplate = find_boilerplate(root)
        prune(root)
        Rest().take(root, boilerplate)
        if not (layout := lay_out(root)) or not layout.blocks:
            continue
        texts = [" ".join(each.element.itertext()) if each.tag == "table" else each.text for each in layout.blocks]
        labels = np.array(label(texts, gold["text"]))
        counts = np.array([len(words(text)) for text in texts])
        if counts[labels].sum() > 0.4 * len(words(gold["text"])):  # Otherwise the gold is not of this markup.
            features = PageFeatures(layout, about)
            yield Page(site_of(gold["url"]), features, labels, say * costs(counts, labels), features.appearance())


def costs(counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What a mistake on each block costs: about what it takes from the page's F1, and more for a lost paragraph."""
    paragraphs = labels & (counts >= PARAGRAPH)
    to_f1 = np.minimum(counts + 2, LONGEST) / (counts[labels].sum() + 100)
    return to_f1 + LOST_PARAGRAPH * paragraphs / max(paragraphs.sum(), 1) ** 0.5


def name_rows(features: PageFeatures) -> list[Mapping[bytes, float]]:
    paths: dict[Box | None, dict[bytes, float]] = {None: {}}
    for box in features.boxes:
        paths[box] = path = {token: FADE * value for token, value in paths[box.parent].items() if value > 0.03}
        for token in tokens(box.label):
            path[token] = path.get(token, 0) + 1
    return [paths[block] for block in features.blocks]


def opening_rows(features: PageFeatures) -> list[Mapping[bytes, float]]:
    return [Counter(each) for each in features.words]


def heading_rows(features: PageFeatures) -> list[Mapping[bytes, float]]:
    return [Counter(features.words[at] if at >= 0 else ()) for at in features.sections()]


class Lexicon:
    """Logistic regression on some words that each block has. `freedom` is the inverse of its regularisation."""

    def __init__(self, pages: list[Page], rows_of: Callable[[PageFeatures], list], freedom: float) -> None:
        vectorizer = DictVectorizer(dtype=np.float32)
        self._matrix = vectorizer.fit_transform(row for page in pages for row in rows_of(page.features))
        self._tokens, self._freedom = np.array(vectorizer.feature_names_, dtype=object), freedom
        ends = np.cumsum([len(page.labels) for page in pages])
        self._rows = {page: np.arange(end - len(page.labels), end) for page, end in zip(pages, ends, strict=True)}
        self._used = {page: set(self._matrix[self._rows[page]].indices) for page in pages}

    def fit(self, pages: list[Page]) -> dict[bytes, float]:
        by_site = defaultdict(set)
        for page in pages:
            by_site[page.site] |= self._used[page]
        sites = Counter(token for used in by_site.values() for token in used)
        common = sorted(token for token, count in sites.items() if count >= MIN_SITES)
        matrix = self._matrix[np.concatenate([self._rows[page] for page in pages])][:, common]
        labels, weights = targets(pages)
        model = LogisticRegression(C=self._freedom, max_iter=60, tol=1e-3).fit(matrix, labels, np.sqrt(weights))
        pairs = zip(self._tokens[common], model.coef_[0], strict=True)
        return {token: round(float(weight), 2) for token, weight in pairs if abs(weight) >= 0.03}


def targets(pages: list[Page]) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate([page.labels for page in pages]), np.concatenate([page.weights for page in pages])


def fit_forest(pages: list[Page], bins: Mapping[Page, dict[str, bytes]], trees: int) -> dict[str, Any]:
    names = list(bins[pages[0]])
    matrix = np.array([np.frombuffer(b"".join(bins[page][name] for page in pages), np.uint8) for name in names]).T
    model = CatBoostClassifier(
        iterations=trees, depth=DEPTH, learning_rate=1.6 / trees**0.5, l2_leaf_reg=100, rsm=0.3, border_count=32,
        leaf_estimation_iterations=1, thread_count=1, verbose=False, allow_writing_files=False,
    )  # fmt: skip
    labels, weights = targets(pages)
    taken = np.random.default_rng(0).random(len(weights)) < weights / LIGHT
    model.fit(matrix[taken], labels[taken], sample_weight=np.maximum(weights[taken], LIGHT))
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


def train(pages: list[Page], lexicons: list[Lexicon]) -> dict[str, Any]:
    """Each stage learns from what the one before it says of sites that it has not seen, as it will in use."""
    bins = {}
    for seen, unseen in splits(pages):
        fitted = [lexicon.fit(seen) for lexicon in lexicons]
        bins |= {
            page: (page.appearance | page.features.wording(*fitted)).binned(page.features.groups.rings)
            for page in unseen
        }
    wider = {}
    for seen, unseen in splits(pages):
        forest = Forest(fit_forest(seen, bins, FIRST_TREES))
        for page in unseen:
            context = page.features.context(forest.predict(bins[page], len(page.labels)))
            wider[page] = bins[page] | context.binned(page.features.groups.rings)
    first, second = fit_forest(pages, bins, FIRST_TREES), fit_forest(pages, wider, SECOND_TREES)
    fitted = [{word.decode(): weight for word, weight in lexicon.fit(pages).items()} for lexicon in lexicons]
    return dict(zip(classifier.LEXICONS, fitted, strict=True)) | {"first": first, "second": second}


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
    lexicons = [
        Lexicon(pages, name_rows, 0.008),
        Lexicon(pages, opening_rows, 0.02),
        Lexicon(pages, heading_rows, 0.004),
    ]
    save(train(pages, lexicons), Path(classifier.__file__).with_name("weights.json"))
    for fold in range(FOLDS) if args.folds else ():
        others = [page for page in pages if fold_of(page.site) != fold]
        save(train(others, lexicons), args.folds / f"{fold}.json")


if __name__ == "__main__":
    main()
