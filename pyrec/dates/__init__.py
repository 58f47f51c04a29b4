"""What a time or a zone that is written as text means."""

__all__: list[str] = []
