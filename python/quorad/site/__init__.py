"""What is known of a running site. Time is an argument, and only `history` does I/O."""
