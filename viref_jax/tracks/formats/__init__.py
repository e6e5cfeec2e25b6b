"""One reader for each format of track file. Each returns the `Boxes` of one video, or of several by name."""
