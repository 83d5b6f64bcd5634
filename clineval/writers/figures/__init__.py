"""A `Drawing` is painted as PDF, as SVG, as pixels, or into matplotlib."""
