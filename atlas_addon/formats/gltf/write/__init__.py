"""From a plan back into the document, and from there to files."""
