"""What the services and the commands share: options, config, life cycle and installation."""
