"""Source images, their colors, and pictures for people to look at."""
