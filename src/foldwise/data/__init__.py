"""Checked input: features in the user's container, and labels, weights and costs as arrays."""
