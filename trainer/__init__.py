"""Cold start and alternating RL."""
