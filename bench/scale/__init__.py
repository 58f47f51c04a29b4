"""How pyrec scales with users and with items. See docs/benchmarks.md."""
