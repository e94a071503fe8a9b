"""What is known of a running site. Time is an argument; no I/O."""
