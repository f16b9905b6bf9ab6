"""Synthetic participants for street-perception surveys, measured against real people."""
