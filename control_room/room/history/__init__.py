"""Records turns and screens, and prunes old history."""
