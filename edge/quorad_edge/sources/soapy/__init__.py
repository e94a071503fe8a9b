"""Pluto, Lime, bladeRF and the like, through SoapySDR."""
