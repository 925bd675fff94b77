"""Says what a request is, in the words that the terminal, the web page and Telegram all show.

`build.py` turns a request into a `Card` of typed blocks, and is the one place to add to a card.
`rows.py` styles a card for the two surfaces that have colour. Nothing here knows a screen's width.
"""
