"""Looking after a home: doctor, backup, restore, recover, export and import. commands.py is the way in."""
