"""What the history shows: patterns, insights and statistics. None of it runs on the tailing path."""
