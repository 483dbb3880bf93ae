"""Learns which mistakes recur across sessions, what fixes them, and how to tell an agent.

`causes/` says what a failure is about, and `contrast/` finds the edit that got past it. `learn` counts both in a row
for each cause. `grouping` and `ranking` make lessons of the rows, and `wording` and `brief` tell them.
"""
