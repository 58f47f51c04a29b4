"""pyrec on real news logs and in the simulated news world, beside "most read"."""
