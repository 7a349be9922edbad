"""What plugins offer each other, through `ctx.host.service`."""
