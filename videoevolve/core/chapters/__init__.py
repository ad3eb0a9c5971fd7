"""Dividing a recording into chapters by topic and scene, and naming them, with no generative model."""
