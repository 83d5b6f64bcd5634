"""Turn finished results into a document of neutral blocks, which `clineval.writers` then prints.

This folder is the toolkit. What the report says is in each question's `report.py`, which is given a `Report`.

| File | Holds |
|---|---|
| `report.py` | `Report` (the results, the style and the study's nouns) and `Subject` (a rater in a cohort) |
| `blocks.py` | Headings, paragraphs, tables, figures, and the `Document` that they make |
| `tables.py`, `cells.py` | The builders of tables, with an example, and their cells |
| `phrases.py` | `Phrase`, a sentence with its values, and names for raters, cohorts and metrics |
| `findings.py` | `Statement`, a finding in words, with an example |
| `descriptions.py` | Sentences that several questions share: on an estimate, a difference, what is withheld |
| `numbers.py` | `NumberStyle`, which formats every number |
| `references.py` | The works that the methods cite |
| `figures/` | The figures; start at `charts.py` |
| `fonts.py` | The fonts of the PDF and the figures, and the width of text in them |
| `sections.py`, `build.py` | One section as a template asks for it; the whole document, or one figure |
| `console/`, `manuscript/`, `explorer.py` | The same results for the screen, a paper's main text, the page |

The appendix and the main text are for the journal, and the console and private/ for the author. So a
`Statement` keeps its advice apart, and a `Note` reaches the appendix only in the words of its `in_print`.
"""
