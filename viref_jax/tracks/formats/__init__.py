"""One reader for each format of track file. Each returns `Boxes`."""
