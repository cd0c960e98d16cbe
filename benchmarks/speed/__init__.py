"""foldwise beside its peers, on the same folds, test and models."""
