"""One module for each library. Its `read_scans` gives the format's name and the scans."""
