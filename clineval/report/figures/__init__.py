"""Figures. Each is a function that plots finished results in matplotlib axes, with the size that it needs.

| File | Job |
|---|---|
| `charts.py` | What a question needs to declare a figure, frame it and choose its classes |
| `layout.py` | `Chart`: a plotting function with its size, and the placing of its axes |
| `panels.py`, `forest.py`, `heat_map.py`, `flow.py` | The kinds of chart |
| `axes.py` | Ticks, bands, error bars and labels beside the axes |
| `roc.py` | The axes of a ROC curve |
| `style.py`, `report.mplstyle`, `font_setup.py` | Colours and lines; the reports' rcParams; fonts |
| `text.py` | The measuring and wrapping of labels |

Sizes are worked out without matplotlib, which is slow to load and is imported only where something is drawn.
"""
