"""Figures, laid out by arithmetic from the numbers that they are given. Each becomes a `Drawing`."""
