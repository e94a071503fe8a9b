"""The `serial:` source: a microcontroller that casts its own votes."""
