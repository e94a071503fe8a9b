"""`quorad demo`: a whole site on one machine, as real processes."""
