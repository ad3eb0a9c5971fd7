"""What runs the platform: inside the image, and as local processes."""
