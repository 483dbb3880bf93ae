"""Holds what is learned and what is said: lessons, the policy for a failure, insights, strategies and templates."""
