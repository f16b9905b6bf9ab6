"""SPECS and users' files, read into the product's tables."""
