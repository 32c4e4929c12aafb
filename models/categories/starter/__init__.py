"""The starter model: its files, and how they are made from the phrases and mails in `models/languages`."""
