"""The template browser: one HTML page that holds its own style, script and data."""
