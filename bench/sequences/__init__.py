"""pyrec on the standard next-item benchmarks, from ids alone, beside the published figures."""
