"""Values, their formats, LaTeX escaping and tables. Nothing here reads or writes a file."""
