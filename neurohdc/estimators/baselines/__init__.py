"""Models without spikes, to compare with."""
