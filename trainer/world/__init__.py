"""A synthetic world, small enough to show on a CPU that the trainer learns."""
