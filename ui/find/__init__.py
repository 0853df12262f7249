"""The Find tab: recommended thresholds, their preview on the map, and detection."""
