"""Respondents played by models."""
