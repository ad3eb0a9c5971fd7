"""The application that the command line, the Client and the gateway share: the catalog, builds and archives."""
