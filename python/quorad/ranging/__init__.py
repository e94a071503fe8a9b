"""A range radar's sweeps, profiles or pulses, and the frames that they give."""
