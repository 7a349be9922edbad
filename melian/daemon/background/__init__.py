"""What goes on between turns."""
