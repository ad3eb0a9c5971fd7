"""The alerts of live sources: keeping them, checking them as footage comes, and telling webhooks."""
