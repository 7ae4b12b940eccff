"""Words, numbers, charts and pages made from results."""
