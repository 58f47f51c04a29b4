"""A catalogue that turns over while it is served. See docs/benchmarks.md."""
