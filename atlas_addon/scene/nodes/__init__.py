"""Reading and building node trees."""
