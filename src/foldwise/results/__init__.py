"""Results: a metric and a test, applied to stored predictions."""
