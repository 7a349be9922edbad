"""What every request shares: the rule for addresses, and the HTTP client."""
