"""All that does not depend on the sentence, in memory and on disk."""
