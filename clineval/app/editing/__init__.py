"""What the user points at becomes options. These modules take and return plain options, and draw nothing."""
