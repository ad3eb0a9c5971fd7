"""One folder a service. A service never imports another: wiring hands it ports."""
