"""Where regions go: packers, pages and padding."""
