"""Track files and video, read into one `Scene` type."""
