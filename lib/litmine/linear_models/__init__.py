"""Feature hashing, averaged weights and the CRF, shared by the parser and the mention tagger."""
