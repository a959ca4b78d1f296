"""What a page will show from far away, and the cures for what would be wrong."""
