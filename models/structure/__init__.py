"""The structure of a body: its XPaths, their signatures, and the clusters that they form."""
