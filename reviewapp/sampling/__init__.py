"""What to ask next, and the chance that each question had."""
