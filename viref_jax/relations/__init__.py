"""What objects do, alone and in pairs, as events with a confidence."""
