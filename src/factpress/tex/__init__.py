"""Run pdflatex and BibTeX, and turn their logs into diagnostics."""
