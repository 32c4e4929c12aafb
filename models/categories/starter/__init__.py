"""The starter model: its files, and how they are made from `../material`."""
