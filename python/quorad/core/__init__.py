"""The C core, as Python objects. They only own memory and check arguments."""
