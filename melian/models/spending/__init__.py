"""What calls cost, and what a turn and a day may spend."""
