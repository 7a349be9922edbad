"""Who "Mum" is."""
