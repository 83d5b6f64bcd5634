"""Step 6: blocks become PDF, Word, Excel, HTML and text. No statistics here."""
