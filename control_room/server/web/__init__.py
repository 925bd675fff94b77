"""Serves the web page. It loads aiohttp, so it is imported only once a port opens."""
