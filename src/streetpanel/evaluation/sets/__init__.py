"""Means of sets of images, such as districts, and their differences."""
