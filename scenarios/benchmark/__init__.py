"""The teacher benchmark's settings, statistics, tables and figures."""
