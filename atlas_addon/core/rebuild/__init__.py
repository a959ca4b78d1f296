"""What is kept of a plan, and how it is painted again."""
