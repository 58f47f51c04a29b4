"""HTTP in, typed messages out: connections, tokens, bodies and routes."""
