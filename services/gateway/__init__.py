"""REST and the web page: the library's HTTP face."""
