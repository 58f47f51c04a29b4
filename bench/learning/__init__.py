"""Session lengths of pyrec, its ablations, the baselines and an oracle. See docs/contest.md."""
