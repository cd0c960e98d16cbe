"""scikit-learn, XGBoost, LightGBM and PyTorch on the same folds."""

from lightgbm import LGBMClassifier
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn
from xgboost import XGBClassifier

import foldwise as fw
from foldwise_torch import TorchClassifier


def make_network(n_features, n_classes):
    return nn.Sequential(nn.Linear(n_features, 32), nn.ReLU(), nn.Linear(32, n_classes))


X, y = load_breast_cancer(return_X_y=True)
models = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "XGBoost": XGBClassifier(n_estimators=50),
    "LightGBM": LGBMClassifier(n_estimators=50),
    "network": TorchClassifier(make_network, epochs=20),
}
evaluation = fw.evaluate(models, X, y)
print(evaluation.compare_all(), end="\n\n")

# Another metric costs no refit.
print(evaluation.compare("logistic", "XGBoost", metric="log_loss"))
