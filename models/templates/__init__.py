"""Which script wrote a mail, and the life of each template from first sight to expiry."""
