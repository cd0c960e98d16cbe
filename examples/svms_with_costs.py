"""Is a linear SVM cheaper than an RBF one, when some mistakes cost more than others?"""

from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import foldwise as fw

iris = load_iris()
species = iris.target_names[iris.target]

result = fw.compare(
    make_pipeline(StandardScaler(), SVC(kernel="linear")),
    make_pipeline(StandardScaler(), SVC(kernel="rbf")),
    iris.data,
    species,
    names=("linear", "RBF"),
    classes=["setosa", "versicolor", "virginica"],
    cost=[[0, 2, 2], [2, 0, 1], [2, 1, 0]],
    test="10x10t",
    alternative="better",
)
print(result)
