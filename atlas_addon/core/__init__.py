"""Planning and painting on plain data. Needs numpy only."""
