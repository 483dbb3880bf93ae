"""Trackers turn events into rows, and answer questions about those rows.

Each file holds a table: its row type, its retention, its updates and its queries. A tracker changes the tables that
it is given, and touches no file or clock. No other module changes its rows.
"""
