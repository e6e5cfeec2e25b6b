"""The relations. Each is defined once, by a rule on ground tracks with its facts above it."""
