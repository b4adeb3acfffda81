"""The server of `litmine review`. It calls `litmine`, which never imports it."""
