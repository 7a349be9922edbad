"""The compact profile: how a weak model gets through an errand, with code doing most of the work."""
