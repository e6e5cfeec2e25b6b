"""Makes the shipped model and the sample data, and checks a release."""
