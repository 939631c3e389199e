"""Stage a document: evaluate its expressions, keep the line map, select its bibliography."""
