"""What a client can ask for. An operation has the name of its function; docs/socket.md lists them."""
