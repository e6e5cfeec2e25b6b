"""Track files and video, read into one `Scene` type."""

READER_VERSION = 2  # raise it whenever some file would be read differently; `viref index` then reads its videos again
