"""Session lengths of pyrec, its ablations, the baselines and an oracle. See docs/report.md."""
