"""The web page. Only `operations` and `cards` may be imported while no port is open."""
