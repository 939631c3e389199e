"""Evaluate Jinja expressions in a sandbox, on values that remember their keys."""
