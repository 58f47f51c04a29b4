"""Off-policy estimates against the truth of the simulated news world."""
