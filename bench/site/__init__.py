"""What a news site asks for around the feed."""
