"""Figures, drawn from the numbers that they are given.

The console reads the same sections as the report, so matplotlib is imported only where something is drawn.
"""
