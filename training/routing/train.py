"""Train the router's weights: `python -m training.routing.train`.

Nothing is random: the fit starts from zero, and folds are fixed by each task's hash.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arena.core.task import KINDS
from arena.engine.routing.classifier.features import features
from arena.engine.routing.classifier.model import TIERS, UNIT, WEIGHTS
from training.routing.corpus import Example, training_set

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

FOLDS = 5
STEPS = 150
PENALTY = 0.05
UNLABELLED = -1


@dataclass(frozen=True)
class Sparse:
    """A matrix of tasks by features, as its non-zero entries."""

    rows: Integers
    columns: Integers
    values: Floats
    shape: tuple[int, int]

    def times(self, dense: Floats) -> Floats:
        sums = [
            np.bincount(self.rows, self.values * c[self.columns], self.shape[0]) for c in dense.T
        ]
        return np.stack(sums, axis=1)

    def transposed(self) -> "Sparse":
        return Sparse(self.columns, self.rows, self.values, (self.shape[1], self.shape[0]))


def vectorise(examples: Sequence[Example]) -> tuple[list[str], Sparse]:
    vectors = [features(example.text) for example in examples]
    counts = Counter(name for vector in vectors for name in vector)
    # A word seen once still helps; anything else seen once only fills the file.
    names = sorted(name for name, count in counts.items() if count > 1 or name.startswith("w:"))
    index = {name: column for column, name in enumerate(names)}
    entries = [
        (row, index[name], value)
        for row, vector in enumerate(vectors)
        for name, value in vector.items()
        if name in index
    ]
    rows, columns, values = map(np.array, zip(*entries, strict=True))
    return names, Sparse(rows, columns, values, (len(examples), len(names)))


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def fit(matrix: Sparse, labels: Integers, classes: int) -> Floats:
    """Logistic regression with an L2 penalty, by Adam over the whole set."""
    wanted = np.eye(classes)[labels]
    counted = (labels != UNLABELLED)[:, None]
    weights, mean, square = np.zeros((3, matrix.shape[1], classes))
    for step in range(1, STEPS + 1):
        error = (softmax(matrix.times(weights)) - wanted) * counted
        gradient = matrix.transposed().times(error) + PENALTY * weights
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.99 * square + 0.01 * gradient**2
        spread = np.sqrt(square / (1 - 0.99**step)) + 1e-6
        weights = weights - 0.3 * (1 - step / STEPS) * mean / (1 - 0.9**step) / spread
    return weights


def out_of_fold(matrix: Sparse, labels: Integers, classes: int, folds: Integers) -> Floats:
    scores = np.zeros((len(labels), classes))
    for fold in range(FOLDS):
        weights = fit(matrix, np.where(folds == fold, UNLABELLED, labels), classes)
        scores[folds == fold] = matrix.times(weights)[folds == fold]
    return scores


def sharpness(scores: Floats, labels: Integers) -> float:
    """Temperature scaling: the factor under which unseen tasks' labels are likeliest."""
    picked = np.arange(len(labels)), labels
    factors = np.arange(0.3, 2.5, 0.05)
    return float(max(factors, key=lambda f: np.log(softmax(scores * f)[picked]).sum()))


def calibrated(name: str, matrix: Sparse, labels: Integers, folds: Integers) -> Floats:
    classes, known = labels.max() + 1, labels != UNLABELLED
    scores = out_of_fold(matrix, labels, classes, folds)[known]
    factor = sharpness(scores, labels[known])
    right = np.mean(scores.argmax(axis=1) == labels[known])
    print(f"{name}: {right:.1%} right across {FOLDS} folds, scaled by {factor:.2f}")
    return fit(matrix, labels, classes) * factor


def train(examples: Sequence[Example]) -> str:
    """The text of a weights file."""
    names, matrix = vectorise(examples)
    folds = np.array([e.lot // 8 % FOLDS for e in examples])
    labels = {
        "tier": [TIERS.index(e.tier) for e in examples],
        "kind": [KINDS.index(e.kind) for e in examples],
        "edits": [UNLABELLED if e.edits is None else int(e.edits) for e in examples],
    }
    tier, kind, edits = (calibrated(n, matrix, np.array(v), folds) for n, v in labels.items())
    table = np.rint(np.hstack([tier, kind, edits[:, 1:] - edits[:, :1]]) / UNIT).astype(int)
    lines = (f"{n}\t{' '.join(map(str, row))}\n" for n, row in zip(names, table, strict=True))
    return "".join(lines)


if __name__ == "__main__":
    WEIGHTS.write_text(train(training_set()), encoding="utf-8", newline="\n")
