"""Reads the formats that are no coding client's own, and tells which format a file is in."""
