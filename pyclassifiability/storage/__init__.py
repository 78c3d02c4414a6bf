"""Files on disk: written whole, never over the user's own, and by one run at a time."""
