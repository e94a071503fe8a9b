"""One module for each kind of work. Its `rows()` yields lines of the table."""
