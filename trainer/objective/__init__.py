"""Advantages and the loss (Eq. 8 to 10, 18, 19)."""
