"""Turn what the user points at into options. These modules take and return plain data, and draw nothing."""
