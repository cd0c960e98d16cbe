"""Draw the images of the README and the manual: python docs/make_images.py"""

from pathlib import Path

import matplotlib
import numpy as np
from lightgbm import LGBMClassifier
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw

IMAGES = Path(__file__).parent / "images"


def comparison() -> fw.Comparison:
    X, y = load_breast_cancer(return_X_y=True)
    linear = make_pipeline(StandardScaler(), LogisticRegression())
    return fw.compare(linear, LGBMClassifier(), X, y, n_jobs=1)


def ranking() -> fw.Ranking:
    """Return the ranking of made-up scores on the page results.md."""
    scores = np.random.default_rng(0).normal([0.86, 0.85, 0.84, 0.82, 0.80], 0.02, size=(15, 5))
    names = ["boosting", "forest", "net", "logistic", "tree"]
    return fw.rank(scores, names=names, metric="accuracy", higher_is_better=True)


if __name__ == "__main__":
    matplotlib.use("Agg")
    IMAGES.mkdir(exist_ok=True)
    for name, result in (("comparison", comparison()), ("critical_difference", ranking())):
        print(result)
        result.plot().figure.savefig(IMAGES / f"{name}.png", dpi=130)
