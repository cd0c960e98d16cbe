"""Is LightGBM better than a logistic regression at reading handwritten digits?"""

from lightgbm import LGBMClassifier
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw

X, y = load_digits(return_X_y=True)
linear = make_pipeline(StandardScaler(), LogisticRegression())
print(fw.compare(LGBMClassifier(), linear, X, y))
