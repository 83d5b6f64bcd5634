"""Write a document's blocks as PDF, Word, Excel, HTML and text, and keep and compare output folders.

Nothing here computes a statistic.
"""
