"""The pretrained networks, and their weights."""
