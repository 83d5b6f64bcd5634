"""Step 6: finished results become neutral blocks of headings, paragraphs, tables and figures."""
