"""Figures, laid out by arithmetic from the numbers that they are given. Each becomes a `Drawing`.

`charts.py` has what a question needs to declare and frame one. `forest.py`, `panels.py`, `heat_map.py` and
`flow.py` draw the kinds of figure, on the `Sheet` of `sheet.py`.
"""
