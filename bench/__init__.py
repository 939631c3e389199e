"""The benchmark: `./do bench [CASE ...]`. docs/performance.md says what each case does."""
