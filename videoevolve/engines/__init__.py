"""The two ways to run a generative model."""
