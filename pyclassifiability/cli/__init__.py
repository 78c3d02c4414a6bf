"""Options in, one analysis called, files out."""
