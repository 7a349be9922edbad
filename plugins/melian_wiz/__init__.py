"""WiZ bulbs and plugs, on the local network."""
