"""Scoring a model, through the same votes and fusion as a running site."""
