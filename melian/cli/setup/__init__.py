"""`melian setup`: for a model, and for a plugin."""
