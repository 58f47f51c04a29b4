"""Benchmarks, run from the checkout's root. See docs/benchmarks.md."""
