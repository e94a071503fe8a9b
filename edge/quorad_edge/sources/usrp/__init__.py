"""The `usrp:` source."""
