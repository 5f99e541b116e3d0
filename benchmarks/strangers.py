"""How well each rejection score tells strangers from good specimens. For the other benchmarks."""

import numpy as np
from sklearn.metrics import roc_auc_score

from classifiers.novelty import paper_unknown
from hsi_lab.pipeline.classify import ModelChoice, measure_shot
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import Reader


def predictions_for(model, path):
    """Each specimen of a size that the model stages, with its prediction."""
    reader = Reader(Settings())
    _, shot = measure_shot(reader, reader.open(path), ModelChoice(model))
    predictions = model.predict(shot.crops, [larva.length_mm or 0 for larva in shot.larvae])
    return [pair for pair in zip(shot.larvae, predictions, strict=True) if pair[1].probabilities]


def aucs(good, strange):
    """By feature distance, by the bark-beetle paper's rule, and by lowest confidence."""
    is_strange = [False] * len(good) + [True] * len(strange)
    probabilities = np.array([list(one.probabilities.values()) for one in good + strange])
    scores = (
        [one.distance for one in good + strange],
        paper_unknown(probabilities),
        -probabilities.max(axis=1),
    )
    return [roc_auc_score(is_strange, each) for each in scores]
