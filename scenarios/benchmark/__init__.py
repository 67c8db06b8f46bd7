"""The teacher benchmark's statistics, tables and figures."""
