"""The broker's address, and the connection to it."""
