"""Record keys, their numbers and sources; sets of pairs and clusters."""
