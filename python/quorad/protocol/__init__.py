"""The site's MQTT topics and messages; see docs/protocol.md."""
