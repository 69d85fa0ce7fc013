"""The processes that run collectives together."""
