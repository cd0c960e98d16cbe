"""Naive Bayes against a tree on iris: a difference too small to call, and a test of equivalence."""

from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw

X, y = load_iris(return_X_y=True)
print(fw.compare(GaussianNB(), DecisionTreeClassifier(), X, y), end="\n\n")

# A large p does not show that two models are equal. A margin asks that question.
print(fw.compare(GaussianNB(), DecisionTreeClassifier(), X, y, margin=0.06))
