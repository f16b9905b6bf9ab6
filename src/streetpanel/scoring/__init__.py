"""Scores and the choice model: pure functions over arrays."""
