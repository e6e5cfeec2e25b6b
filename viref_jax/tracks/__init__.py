"""Track files and video, read into one `Scene` type."""

# Raise it whenever some track file or video would be read differently. Indexes and stores then read theirs again.
READER_VERSION = 2
