"""A channel on a Telegram bot. It polls, so the room opens no port."""
