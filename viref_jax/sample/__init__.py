"""Made-up scenes for the demo and the tests."""
