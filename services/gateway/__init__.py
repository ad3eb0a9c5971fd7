"""REST, the web page, and the ingest and query loops behind them."""
