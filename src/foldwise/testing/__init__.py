"""Check that a classifier or an adapter keeps the promises that foldwise relies on."""

from foldwise.testing.suite import Check, check_classifier, classifier_checks

__all__ = ["Check", "check_classifier", "classifier_checks"]
