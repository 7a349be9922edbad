"""What a client can ask for. To add an operation, write an `@operation` function in any file here.
It has the name of its function, and docs/socket.md lists it."""
