"""The JSON on the topics: its types, and the way between it and arrays."""
