"""Commands in a sandbox, and files in the allowed folders."""
