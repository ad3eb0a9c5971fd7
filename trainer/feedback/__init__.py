"""BEF and CEF: what the probe says about the next cycle (3.5, A.5)."""
