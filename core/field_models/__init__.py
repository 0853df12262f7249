"""Models of field data, and the metrics and resampling schemes that every validation shares."""
