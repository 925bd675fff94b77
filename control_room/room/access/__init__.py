"""Keeps tokens, browser sign-ins and the allowed origins."""
