"""The workstation's side of captures: `quorad record` and `quorad scope`."""
