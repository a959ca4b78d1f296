"""From a scene's materials to groups that can each become one material."""
