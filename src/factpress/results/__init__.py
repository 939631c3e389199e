"""Find analyses, run them, observe what they read, and store what they return."""
