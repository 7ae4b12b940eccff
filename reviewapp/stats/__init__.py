"""What the answers say: estimates and measures, on arrays."""
