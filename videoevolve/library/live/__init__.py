"""Live sources in the library: taking in their segments, and building and trimming their memories."""
