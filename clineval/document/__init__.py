"""Step 5: results become neutral blocks of headings, paragraphs, tables and figures."""
