"""Quorad against its fastest peers, as ratios: `python -m bench [NAME...]`."""
