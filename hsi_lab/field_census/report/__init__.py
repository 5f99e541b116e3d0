"""The report's content, composed once, and its writers."""
