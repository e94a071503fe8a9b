"""The C core, as Python objects. Nothing here computes: it only owns memory and checks arguments."""
