"""The service that turns votes into decisions."""
