"""`quorad monitor`: a site on a screen, or as a stream of events."""
