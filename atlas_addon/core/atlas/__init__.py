"""The passes that plan an atlas. `plan.py` lists them."""
