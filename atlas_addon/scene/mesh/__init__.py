"""Reading and changing mesh data in bulk."""
