"""Backs a channel with a Telegram bot. It polls, so the room opens no port."""
