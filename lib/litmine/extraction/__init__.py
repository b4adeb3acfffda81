"""From documents to protein mentions, and to the scored relations between them."""
