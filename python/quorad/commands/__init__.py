"""The subcommands of `quorad`, one a module."""
