"""Do five features predict as well as all thirty?"""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw

table = load_breast_cancer(as_frame=True).frame
model = make_pipeline(StandardScaler(), LogisticRegression())

# Choose the five without looking at these labels, or select them inside the pipeline:
# a choice made on all the rows has already seen every test fold.
five = ["mean radius", "mean texture", "mean smoothness", "mean concavity", "mean symmetry"]
print(fw.compare(model, model, table, "target", X2=five, names=("all", "five"), margin=0.01))
