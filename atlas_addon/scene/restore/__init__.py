"""What a merge remembers, and the way back."""
