"""Where regions go: packers, pages and scale."""
