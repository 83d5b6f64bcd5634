"""Figures at their printed size. They draw what they are given, and fit nothing."""
