"""What a recording's line, codec and room leave in it, and what that does to a score."""
