"""What each route does. A handler's docstring is its summary in OpenAPI."""
