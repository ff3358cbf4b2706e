"""MILDS: its figures."""
