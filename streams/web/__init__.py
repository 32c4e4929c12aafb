"""The web app of `mailstencil serve`: a JSON API on aiohttp, and a page in plain JavaScript that uses it."""
