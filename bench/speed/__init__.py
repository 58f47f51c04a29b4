"""The time of a step, beside vector search libraries at the same recall. See docs/benchmarks.md."""
