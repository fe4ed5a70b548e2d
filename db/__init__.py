"""SQLite: the tables, their migrations, and the queries. Each query takes an open session."""
