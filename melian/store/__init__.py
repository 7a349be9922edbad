"""The SQLite file, and the core's SQL apart from memory's. Each table is written by one module.
A query is a plain function that takes the connection: `await store.run(turns.get, 7)`. Several make one transaction."""
