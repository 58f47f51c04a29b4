"""GET /dashboard: one page, drawn on the server, with no script."""
