"""The agent that runs beside each radar."""
