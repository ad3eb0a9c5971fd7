"""Alerts: sentences that are checked on footage as it comes, each firing once for an event."""
