"""The Unix socket: its protocol, its server, and who may connect."""
